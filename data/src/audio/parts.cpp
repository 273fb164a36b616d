#include "audio/parts.h"

#include <cctype>

namespace asr {
namespace {

Part split_at(ByteRange bytes, Index end) { return {bytes.first(end), bytes.from(end)}; }

// A chunk is a name, a size and its bytes, padded to an even size by most writers.
bool is_chunk(ByteRange bytes, Index at) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == ' ' || letter == '_';
  };
  return std::ranges::all_of(bytes.view(at, 4), is_plain) &&
         at + 8 + bytes.little_endian(at + 4, 4) <= bytes.size();
}

Index after_chunk(ByteRange bytes, Index at) {
  const Index size = bytes.little_endian(at + 4, 4);
  const Index end = at + 8 + size;
  return size % 2 == 1 && !is_chunk(bytes, end) ? end + 1 : end;
}

// Whether the bytes after the data chunk at `data` are more of its samples.
bool has_uncounted_samples(ByteRange bytes, Index data) {
  constexpr Index most_padding = 1024;
  const ByteRange tail = bytes.from(after_chunk(bytes, data));
  if (tail.empty() || is_chunk(tail, 0)) return false;
  for (const std::string_view mark : {"RIFF", "LIST", "ID3", "TAG", "APETAGEX"}) {
    if (tail.has(0, mark)) return false;
  }
  const bool finished = 8 + bytes.little_endian(4, 4) == bytes.size();
  return bytes.little_endian(data + 4, 4) == 0 || (!finished && tail.size() > most_padding);
}

Part wave_part(ByteRange bytes) {
  Index at = 12;
  Index coding = 0;
  for (; at < bytes.size() && !bytes.has(at, "data"); at = after_chunk(bytes, at)) {
    if (bytes.has(at, "fmt ")) coding = bytes.little_endian(at + 8, 2);
  }
  Part whole = split_at(bytes, bytes.size());
  if (coding == 0x50 || coding == 0x55)
    return find_mpeg(bytes.from(at), WindowedFile::window).value_or(whole);
  // RF64 has its sizes in a first chunk, where a writer to a pipe leaves zeros.
  const bool unsized = bytes.has(12, "ds64") && bytes.has(28, std::string(8, '\0'));
  if (bytes.has(0, "RF64") ? unsized : has_uncounted_samples(bytes, at)) whole.uncounted = bytes.from(at + 8);
  while (!whole.uncounted && is_chunk(bytes, at)) {
    at = after_chunk(bytes, at);
    if (bytes.has(at, "RIFF")) return split_at(bytes, at);
  }
  return whole;
}

Part aiff_part(ByteRange bytes) {
  const Index end = 8 + bytes.big_endian(4, 4);
  return split_at(bytes, bytes.has(end, "FORM") ? end : bytes.size());
}

}  // namespace

ByteRange after_tags(ByteRange bytes) {
  while (bytes.has(0, "ID3")) {
    Index size = 0;
    for (const unsigned char byte : bytes.view(6, 4)) size = (size * 128) + (byte % 128);
    const bool footer = (bytes.big_endian(5, 1) & 0x10) != 0;
    bytes = bytes.from(size + (footer ? 20 : 10));
  }
  return bytes;
}

Part first_part(ByteRange bytes) {
  bytes = after_tags(bytes);
  if ((bytes.has(0, "RIFF") || bytes.has(0, "RF64")) && bytes.has(8, "WAVE")) return wave_part(bytes);
  if (bytes.has(0, "FORM")) return aiff_part(bytes);
  if (bytes.has(0, "OggS")) return ogg_part(bytes);
  return find_mpeg(bytes, 1).value_or(split_at(bytes, bytes.size()));
}

}  // namespace asr
