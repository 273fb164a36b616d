#pragma once

#include <optional>

#include "audio/chunking/pauses.h"

namespace asr {

/// A boundary between two chunks: one ends at `begin`, and the next starts at `end`. Any samples in between
/// are a long pause.
struct Cut : SampleRange {
  bool has_context;  ///< True if the two chunks overlap, so that each has some of the other as context.
};

/// Returns the cuts in `range` of the audio, in order, for a model that was trained on utterances of about
/// `utterance_seconds`.
std::vector<Cut> choose_cuts(const Loudness& loudness, SampleRange range, int sample_rate,
                             double utterance_seconds, bool separates_levels);

/// The lengths are in samples.
struct FixedWindow {
  Index samples;             ///< The longest chunk, with its context.
  Index context;             ///< What a cut with context adds to the chunk on each side of it.
  bool starts_with_context;  ///< Whether the cut before the range has context.
};

/// Like `choose_cuts`, for a model that pads every chunk to a fixed window. `voice` may be unknown.
std::vector<Cut> choose_window_cuts(const Loudness& loudness,
                                    const std::optional<std::vector<SampleRange>>& voice, SampleRange range,
                                    int sample_rate, FixedWindow window);

/// The points inside `range` that part a voice from a long stretch without one, in order.
std::vector<Index> edges_of_voice(std::span<const SampleRange> voice, SampleRange range, int sample_rate);

/// True if a model was trained only on single short utterances. Such a model does best on one utterance at a
/// time, and worse with added context.
bool knows_only_short_utterances(double utterance_seconds);

}  // namespace asr
