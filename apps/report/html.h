#pragma once

#include <string>
#include <string_view>

namespace asr::app {

/// Escapes arbitrary bytes for use as HTML text or as a quoted attribute value.
std::string escaped(std::string_view text);

std::string png_data_url(std::string_view png);

}  // namespace asr::app
