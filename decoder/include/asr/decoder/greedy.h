#pragma once

#include <span>
#include <string>

#include "asr/decoder/transcript.h"

namespace asr {

/// Greedy CTC decoding: takes the best class of each frame, merges repeats and removes blanks. The symbol " "
/// ends a word. `logits` is one utterance's [frames, symbols.size() + 1], with the blank as the last class.
Transcript ctc_greedy(std::span<const float> logits, std::span<const std::string> symbols,
                      double frame_seconds);

}  // namespace asr
