#pragma once

#include "asr/decoder/path.h"
#include "asr/decoder/search_options.h"

namespace asr {

/// `logits` is one utterance's [frames, classes], the blank last. A beam makes it a prefix search, which sums
/// the alignments of each hypothesis.
Path search_ctc(std::span<const float> logits, Index classes, const SearchOptions& options);

}  // namespace asr
