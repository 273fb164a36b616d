#pragma once

#include <span>
#include <string>

#include "asr/decoder/transcript.h"

namespace asr {

/// CTC's best class at each frame, with repeats merged and blanks removed; the symbol " " ends a word.
/// `logits` is one utterance's [frames, symbols.size() + 1], the blank last.
Transcript ctc_greedy(std::span<const float> logits, std::span<const std::string> symbols,
                      double frame_seconds);

}  // namespace asr
