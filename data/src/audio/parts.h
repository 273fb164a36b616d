#pragma once

// Finds where each audio stream in a file really begins and ends. Headers often understate the length,
// because files are joined with cat or a recorder stops before writing the size. Codec libraries would then
// silently drop audio.

#include <optional>

#include "audio/byte_range.h"

namespace asr {

struct Part {
  ByteRange bytes;  ///< The bytes of one audio stream, to be given to one decoder.
  ByteRange rest;
  bool mpeg = false;
  bool cut_short = false;
  /// True for Opus packets without Ogg, as a DeepSpeech sample database stores them.
  bool raw_opus = false;
  /// The sample data of a WAV file whose header understates its size. Empty for other files.
  std::optional<ByteRange> uncounted;
  Index mpeg_samples = 0;  ///< The samples in its MPEG frames, which include the encoder's padding.
};

Part first_part(ByteRange bytes);

/// Finds the first run of MPEG audio frames that starts within `reach` bytes. The run ends where the frames
/// of a concatenated file begin.
std::optional<Part> find_mpeg(ByteRange bytes, Index reach);

/// Returns the first Ogg stream in the bytes, up to where a chained stream begins.
Part ogg_part(ByteRange bytes);
/// True if an Ogg page is missing or has a wrong checksum, which decoders silently skip. The range may start
/// in the middle of a page.
bool has_damaged_page(ByteRange ogg);
/// True if the Ogg pages are intact and in order, up to the first page that has samples.
bool has_whole_header(ByteRange ogg);

bool starts_tag(ByteRange bytes);
/// Returns the bytes that follow any leading ID3v2 tags.
ByteRange after_tags(ByteRange bytes);

}  // namespace asr
