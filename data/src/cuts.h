#pragma once

#include "pauses.h"

namespace asr {

/// One piece of a recording ends at `begin`, and the next starts at `end`. What lies between is a long pause.
struct Cut : SampleRange {
  bool has_context;  ///< Each piece is also given some of the other.
};

/// Where to cut `range` of some audio, in order, for a model that was trained on utterances of about this
/// length.
std::vector<Cut> choose_cuts(const Loudness& loudness, SampleRange range, int sample_rate,
                             double utterance_seconds);

/// Whether such a model has only heard single short utterances. It does best with just one at a time, and
/// worse with any context.
bool knows_only_short_utterances(double utterance_seconds);

}  // namespace asr
