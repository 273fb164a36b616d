#pragma once

// The likeliest timing of labels that are known. Both throw if the labels cannot fit the frames.

#include "asr/decoder/transducer_search.h"

namespace asr {

/// `logits` is [frames, classes], the blank last. It keeps a byte for each frame and state, and past
/// `most_bytes` follows only a band of the states, around the best.
Path align_ctc(std::span<const float> logits, Index classes, std::span<const std::int32_t> labels,
               Index most_bytes = Index{1} << 27U);

/// For the scorer's first utterance. It scores every frame with every prefix of the labels.
Path align_transducer(TransducerScorer& scorer, Index frames, std::span<const std::int32_t> labels);

}  // namespace asr
