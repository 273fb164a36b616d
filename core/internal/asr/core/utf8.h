#pragma once

#include <string>
#include <string_view>

namespace asr {

/// With U+FFFD for each byte that is no part of a character.
std::string as_utf8(std::string_view bytes);

}  // namespace asr
