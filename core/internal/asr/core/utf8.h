#pragma once

#include <string>
#include <string_view>

namespace asr {

/// Returns valid UTF-8, replacing each invalid byte with U+FFFD.
std::string as_utf8(std::string_view bytes);

inline bool is_utf8(std::string_view bytes) { return as_utf8(bytes) == bytes; }

}  // namespace asr
