#pragma once

#include <array>
#include <deque>

#include "asr/decoder/path.h"

namespace asr {

/// A model's log-probabilities for a whole recording, as input to forced alignment. Each CTC-like step keeps
/// only its top few classes, so the size does not depend on the vocabulary.
class PrunedScores {
 public:
  struct Step {
    static constexpr int kept = 12;

    Index frame;
    float blank;  ///< The log-probability of the blank.
    float other;  ///< The log-probability that is assumed for every label that was pruned.
    int count;
    std::array<std::int32_t, kept> labels;  ///< The labels that were kept, most likely first.
    std::array<float, kept> scores;
    std::int32_t duration = 1;  ///< In frames. Only a transducer's label can have another.

    bool is_blank() const { return count == 0 || blank >= scores[0]; }
    float best() const { return is_blank() ? blank : scores[0]; }
    float score_of(std::int32_t label) const;
  };

  /// Adds a step for each row of `logits`, which is [frames, classes] with the blank as the last class.
  void add_ctc(std::span<const float> logits, Index classes);
  /// Builds steps from a transducer's best path, because its scores depend on the labels emitted so far.
  /// There is a step for each label, and a blank step for each frame.
  static PrunedScores of_transducer(const Path& path, Index frames);

  const std::deque<Step>& steps() const { return steps_; }
  /// Returns the greedy CTC path: each step's best class, with repeats merged and blanks dropped. Its times
  /// are step indices.
  Path greedy_path() const;

 private:
  std::deque<Step> steps_;
};

}  // namespace asr
