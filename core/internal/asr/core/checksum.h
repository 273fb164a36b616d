#pragma once

#include <span>
#include <string>
#include <string_view>

namespace asr {

/// Returns the 64-bit XXH3 hash of the concatenated parts, as 16 hexadecimal digits.
std::string checksum_of(std::span<const std::string_view> parts);
inline std::string checksum_of(std::string_view bytes) { return checksum_of({&bytes, 1}); }

}  // namespace asr
