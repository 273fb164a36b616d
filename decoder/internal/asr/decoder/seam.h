#pragma once

#include "asr/decoder/path.h"

namespace asr {

/// Continues `earlier` with `later`, which both cover frames [first, end). They are joined inside the longest
/// run of symbols on which they agree, so none is lost or doubled there; with no such run, at the middle
/// frame. Two emissions agree if they start within `tolerance` frames. Returns the frame at which `later`
/// takes over.
Index join_overlapping(Path& earlier, const Path& later, Index first, Index end, Index tolerance);

}  // namespace asr
