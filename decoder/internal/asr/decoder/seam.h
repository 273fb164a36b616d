#pragma once

#include "asr/decoder/path.h"

namespace asr {

/// Appends the path `later` to `earlier`, where their chunks overlap in frames [first, end). They are joined
/// inside the longest run of symbols on which they agree, so that no symbol is lost or doubled, or else at
/// the middle frame. Two emissions agree if they have the same symbol and start within `tolerance` frames.
/// Returns the frame at which `later` takes over.
Index join_overlapping(Path& earlier, const Path& later, Index first, Index end, Index tolerance);

/// Removes the words that start in a path's first `frames`. A transducer may finish a word late, and its
/// punctuation much later. So the last word may go on for `longest_gap` frames more, and the marks that
/// follow it go too.
void drop_leading_words(Path& path, Index frames, std::span<const std::string> spellings, Index longest_gap);

}  // namespace asr
