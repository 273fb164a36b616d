#include "asr/core/crc32c.h"

#include <array>
#include <bit>
#include <cstring>

namespace asr {
namespace {

// Lookup tables for slicing-by-8, which processes eight bytes at a time. tables[k][b] is the CRC remainder of
// byte b followed by k zero bytes.
constexpr auto tables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> all{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& table : all) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) * 0x82F63B78U);
      table[byte] = crc;
    }
  }
  return all;
}();

}  // namespace

std::uint32_t masked_crc32c(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    word ^= crc;
    crc = 0;
    for (unsigned i = 0; i < sizeof word; ++i) crc ^= tables[7 - i][(word >> (8 * i)) & 0xFFU];
  }
  for (const unsigned char byte : bytes) crc = (crc >> 8U) ^ tables[0][(crc ^ byte) & 0xFFU];
  return std::rotr(~crc, 15) + 0xA282EAD8U;
}

}  // namespace asr
