#include "audio/parts.h"

#include <array>
#include <cctype>

namespace asr {
namespace {

Part split_at(ByteRange bytes, Index end) { return {bytes.first(end), bytes.from(end)}; }

// True if a RIFF chunk starts at `at`: a four-letter name, a size, and that many bytes. Most writers pad
// chunks to an even size.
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

// True for the dummy sizes of about 2 or 4 GiB that programs write when their output is a pipe.
bool is_placeholder(Index size) { return (size >= 0x7F000000 && size < 0x81000000) || size >= 0xFF000000; }

bool starts_file(ByteRange bytes) {
  return bytes.has(0, "RIFF") || bytes.has(0, "fLaC") || bytes.has(0, "OggS");
}

bool is_all_zeros(ByteRange bytes) {
  for (Index at = 0; at < bytes.size(); at += WindowedFile::window) {
    if (bytes.view(at, WindowedFile::window).find_first_not_of('\0') != std::string_view::npos) return false;
  }
  return true;
}

// True if more samples follow the WAV data chunk at offset `data` than its size field counts.
bool has_uncounted_samples(ByteRange bytes, Index data) {
  constexpr Index max_padding = 1024;
  // RF64 stores its sizes in a leading ds64 chunk.
  if (bytes.has(0, "RF64")) return bytes.has(12, "ds64") && is_all_zeros(bytes.from(28).first(8));
  const ByteRange tail = bytes.from(after_chunk(bytes, data));
  if (tail.empty() || is_chunk(tail, 0) || starts_file(tail) || starts_tag(tail) || tail.has(0, "LIST"))
    return false;
  return bytes.little_endian(data + 4, 4) == 0 || (tail.size() > max_padding && !is_all_zeros(tail));
}

// True if the WAV data chunk is shorter than its header says, which libsndfile silently accepts. A size equal
// to the whole file's is allowed, because some programs write that by mistake.
bool lacks_samples(ByteRange bytes, Index data) {
  const Index size = bytes.little_endian(data + 4, 4);
  return !is_placeholder(size) && size > bytes.from(data + 8).size() + 1 && size != bytes.size() &&
         size != bytes.size() - 8;
}

Part wave_part(ByteRange bytes) {
  constexpr std::array mpeg_codings{0x50, 0x55};
  // These WAV format tags are integer PCM, float, A-law, µ-law and "extensible".
  constexpr std::array plain_codings{1, 3, 6, 7, 0xFFFE};
  Index at = 12;
  Index coding = 0;
  for (; at < bytes.size() && !bytes.has(at, "data"); at = after_chunk(bytes, at)) {
    if (bytes.has(at, "fmt ")) coding = bytes.little_endian(at + 8, 2);
  }
  Part part = split_at(bytes, bytes.size());
  if (std::ranges::count(mpeg_codings, coding) > 0) {
    part = find_mpeg(bytes.from(at), WindowedFile::window).value_or(part);
  } else if (std::ranges::count(plain_codings, coding) > 0 && has_uncounted_samples(bytes, at)) {
    part.uncounted = bytes.from(at + 8);
  }
  part.cut_short = part.cut_short || lacks_samples(bytes, at);
  while (!part.mpeg && !part.uncounted && is_chunk(bytes, at)) {
    at = after_chunk(bytes, at);
    if (starts_file(bytes.from(at))) return split_at(bytes, at);
  }
  return part;
}

Part aiff_part(ByteRange bytes) {
  const Index end = 8 + bytes.big_endian(4, 4);
  Part part = split_at(bytes, bytes.has(end, "FORM") ? end : bytes.size());
  part.cut_short = !is_placeholder(end - 8) && end > bytes.size() + 8;
  return part;
}

}  // namespace

bool starts_tag(ByteRange bytes) {
  return std::ranges::any_of(std::array{"ID3", "TAG", "APETAGEX", "LYRICSBEGIN"},
                             [&](const char* mark) { return bytes.has(0, mark); });
}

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
  // A trailing ID3v1 tag is removed, because FLAC with no length in its header is decoded to the last byte,
  // and the tag would look like damage.
  constexpr Index last_tag = 128;
  if (bytes.has(0, "fLaC") && bytes.size() > last_tag && bytes.has(bytes.size() - last_tag, "TAG"))
    bytes = bytes.first(bytes.size() - last_tag);
  return find_mpeg(bytes, 1).value_or(split_at(bytes, bytes.size()));
}

}  // namespace asr
