// Parses and checks the pages of the Ogg container (RFC 3533).

#include <array>
#include <cstdint>
#include <map>
#include <utility>

#include "audio/parts.h"

namespace asr {
namespace {

// Byte offsets of the fields in an Ogg page header.
// The granule position counts samples, and is 0 in a stream's header pages.
constexpr Index position_at = 6;
constexpr Index stream_at = 14;
constexpr Index number_at = 18;
constexpr Index checksum_at = 22;
constexpr Index no_position = 0xFFFFFFFF;

// Returns the size of the Ogg page at `at`, or 0 if no complete page is there. A page has a 27-byte header
// whose last byte counts the segments, then the segment sizes, then the segments.
Index page_size(ByteRange bytes, Index at) {
  const Index sizes = bytes.big_endian(at + 26, 1);
  Index size = 27 + sizes;
  for (const unsigned char segment : bytes.view(at + 27, sizes)) size += segment;
  return bytes.has(at, "OggS") && at + size <= bytes.size() ? size : 0;
}

// Lookup table for Ogg's CRC-32. zlib's CRC cannot be used, because it has the opposite bit order.
constexpr std::array<std::uint32_t, 256> remainders = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = byte << 24U;
    for (int bit = 0; bit < 8; ++bit)
      table[byte] = (table[byte] << 1U) ^ ((table[byte] >> 31U) * 0x04C11DB7U);
  }
  return table;
}();

bool has_valid_checksum(ByteRange page) {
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
  // Browsers and phones do not set the end-of-stream flag on the last Opus page, so Opus may lack it.
  const bool unended = at == bytes.size() && (flags & ends) == 0 && !bytes.has(28, "OpusHead");
  return {.bytes = bytes.first(at), .rest = bytes.from(at), .cut_short = unended};
}

bool has_damaged_page(ByteRange ogg) {
  ogg = ogg.from_first("OggS");
  // The next expected page number of each stream, once that stream has produced samples.
  std::map<Index, Index> next_numbers;
  for (Index at = 0, size = 0; (size = page_size(ogg, at)) > 0; at += size) {
    const ByteRange page = ogg.from(at).first(size);
    const Index number = page.little_endian(number_at, 4);
    const bool in_header =
        page.little_endian(position_at, 4) == 0 || page.little_endian(position_at, 4) == no_position;
    Index& due = next_numbers[page.little_endian(stream_at, 4)];
    if (!has_valid_checksum(page) || (due > 0 && number != due)) return true;
    if (due > 0 || !in_header) due = number + 1;
  }
  return false;
}

bool has_whole_header(ByteRange ogg) {
  // An Ogg file with video or an index has several logical streams, and each numbers its own pages.
  std::map<Index, Index> next_numbers;
  for (Index at = 0, size = 0; (size = page_size(ogg, at)) > 0; at += size) {
    const ByteRange page = ogg.from(at).first(size);
    const Index position = page.little_endian(position_at, 4);
    const Index number = page.little_endian(number_at, 4);
    const Index due = std::exchange(next_numbers[page.little_endian(stream_at, 4)], number + 1);
    if (!has_valid_checksum(page)) return false;
    // A stream that was captured from a broadcast may continue at any page number after its headers.
    if (position != 0 && position != no_position) return due >= 2;
    if (position == 0 && due > 0 && number != due) return false;
  }
  return false;
}

}  // namespace asr
