#pragma once

#include "heads/attention_decoder/hypothesis.h"

namespace asr {

struct HypothesisToTime {
  const DecoderHypothesis* hypothesis;
  std::int32_t window;
  Index frames;  ///< The window's frames that hold audio.
};

/// Gives each token the frames from its own start to the next token's. The hypotheses must come from the
/// decoder's latest search. Its start token was at `start_position`, and its text began at `text_position`.
std::vector<Path> time_tokens(const TokenSearch& search, std::span<const HypothesisToTime> hypotheses,
                              Index start_position, Index text_position);

}  // namespace asr
