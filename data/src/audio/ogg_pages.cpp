// Walks the pages of Ogg, as RFC 3533 lays them out.

#include <array>
#include <cstdint>
#include <map>
#include <utility>

#include "audio/parts.h"

namespace asr {
namespace {

// Of the fields in a page's header.
constexpr Index position_at = 6;  // in samples; 0 in a stream's headers
constexpr Index stream_at = 14;
constexpr Index number_at = 18;
constexpr Index checksum_at = 22;
constexpr Index no_position = 0xFFFFFFFF;

// 0 unless a whole page is there. It has 27 bytes, the last of which counts the sizes that follow, and then a
// body of their sum.
Index page_size(ByteRange bytes, Index at) {
  const Index sizes = bytes.big_endian(at + 26, 1);
  Index size = 27 + sizes;
  for (const unsigned char segment : bytes.view(at + 27, sizes)) size += segment;
  return bytes.has(at, "OggS") && at + size <= bytes.size() ? size : 0;
}

// Not zlib's CRC, which takes each byte's bits the other way round.
constexpr std::array<std::uint32_t, 256> remainders = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = byte << 24U;
    for (int bit = 0; bit < 8; ++bit)
      table[byte] = (table[byte] << 1U) ^ ((table[byte] >> 31U) * 0x04C11DB7U);
  }
  return table;
}();

bool is_sound(ByteRange page) {
  const std::string_view bytes = page.view(0, page.size());
  std::uint32_t sum = 0;
  for (Index i = 0; i < page.size(); ++i) {
    const unsigned char byte = i >= checksum_at && i < checksum_at + 4 ? 0 : bytes[i];
    sum = (sum << 8U) ^ remainders[(sum >> 24U) ^ byte];
  }
  return sum == page.little_endian(checksum_at, 4);
}

}  // namespace

Part ogg_part(ByteRange bytes) {
  constexpr Index begins = 2;
  constexpr Index ends = 4;
  Index at = 0;
  Index flags = begins;
  while (at < bytes.size()) {
    const Index earlier = std::exchange(flags, bytes.big_endian(at + 5, 1));
    const Index size = page_size(bytes, at);
    if (size == 0)
      return {.bytes = bytes.first(at),
              .rest = bytes.from(at).from_first("OggS"),
              .cut_short = (earlier & ends) == 0};
    if ((flags & begins) != 0 && (earlier & begins) == 0) break;
    at += size;
  }
  // Browsers and telephones leave the last page of Opus unmarked.
  const bool unended = at == bytes.size() && (flags & ends) == 0 && !bytes.has(28, "OpusHead");
  return {.bytes = bytes.first(at), .rest = bytes.from(at), .cut_short = unended};
}

bool has_damaged_page(ByteRange ogg) {
  ogg = ogg.from_first("OggS");
  std::map<Index, Index> next_numbers;  // by stream, once it has given samples
  for (Index at = 0, size = 0; (size = page_size(ogg, at)) > 0; at += size) {
    const ByteRange page = ogg.from(at).first(size);
    const Index number = page.little_endian(number_at, 4);
    const bool in_header =
        page.little_endian(position_at, 4) == 0 || page.little_endian(position_at, 4) == no_position;
    Index& due = next_numbers[page.little_endian(stream_at, 4)];
    if (!is_sound(page) || (due > 0 && number != due)) return true;
    if (due > 0 || !in_header) due = number + 1;
  }
  return false;
}

bool has_whole_header(ByteRange ogg) {
  // A file with video or an index has several streams, each counting its own pages.
  std::map<Index, Index> next_numbers;
  for (Index at = 0, size = 0; (size = page_size(ogg, at)) > 0; at += size) {
    const ByteRange page = ogg.from(at).first(size);
    const Index position = page.little_endian(position_at, 4);
    const Index number = page.little_endian(number_at, 4);
    const Index due = std::exchange(next_numbers[page.little_endian(stream_at, 4)], number + 1);
    if (!is_sound(page)) return false;
    // A stream that was taken from a broadcast goes on from any page.
    if (position != 0 && position != no_position) return due >= 2;
    if (position == 0 && due > 0 && number != due) return false;
  }
  return false;
}

}  // namespace asr
