#pragma once

// Where the sounds in a file really begin and end. Headers often say less: files are joined with cat, and
// recorders stop before they have written a size. Decoders then read short, and say nothing.

#include <optional>

#include "audio/byte_range.h"

namespace asr {

struct Part {
  ByteRange bytes;  ///< What one decoder is given.
  ByteRange rest;
  bool mpeg = false;
  bool cut_short = false;
  bool bare_opus = false;  ///< Packets as a sample database frames them.
  /// The samples of a WAV file whose header does not count them all.
  std::optional<ByteRange> uncounted;
};

Part first_part(ByteRange bytes);

/// The first run of MPEG audio frames that starts within `reach` bytes. It ends where another file's begin.
std::optional<Part> find_mpeg(ByteRange bytes, Index reach);

/// Up to where another Ogg stream begins.
Part ogg_part(ByteRange bytes);
/// Decoders pass over a page that is missing, or whose checksum is wrong. The range may start anywhere.
bool has_damaged_page(ByteRange ogg);
/// Whether its pages are sound and in order, up to the first that has samples.
bool has_whole_header(ByteRange ogg);

bool starts_tag(ByteRange bytes);
/// What follows any ID3v2 tags.
ByteRange after_tags(ByteRange bytes);

}  // namespace asr
