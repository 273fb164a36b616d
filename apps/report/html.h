#pragma once

#include <string>
#include <string_view>

namespace asr::app {

/// Any bytes as text, for an element or a quoted attribute.
std::string escaped(std::string_view text);

std::string png_data_url(std::string_view png);

}  // namespace asr::app
