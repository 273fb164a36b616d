#pragma once

#include <cstdint>
#include <string_view>

namespace asr {

/// Returns the masked (rotated and offset) CRC-32C checksum that TensorFlow's file formats store.
std::uint32_t masked_crc32c(std::string_view bytes);

}  // namespace asr
