#pragma once

#include <cstdint>
#include <string_view>

namespace asr {

/// CRC-32C, rotated and offset as TensorFlow's files store it.
std::uint32_t masked_crc32c(std::string_view bytes);

}  // namespace asr
