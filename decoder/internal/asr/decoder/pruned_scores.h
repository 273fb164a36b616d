#pragma once

#include <array>
#include <deque>

#include "asr/decoder/path.h"

namespace asr {

/// A model's output for a whole recording, as CTC-like steps that keep only their likeliest classes. Its size
/// does not depend on the vocabulary's.
class PrunedScores {
 public:
  struct Step {
    static constexpr int kept = 12;

    Index frame;
    float blank;  ///< Like all these scores, a log-probability.
    float other;  ///< Stands for each label that is not kept.
    int count;
    std::array<std::int32_t, kept> labels;  ///< The likeliest first.
    std::array<float, kept> scores;

    bool is_blank() const { return count == 0 || blank >= scores[0]; }
    float best() const { return is_blank() ? blank : scores[0]; }
    float score_of(std::int32_t label) const;
  };

  /// Adds a step for each row of `logits`, which is [frames, classes] with the blank last.
  void add_ctc(std::span<const float> logits, Index classes);
  /// A transducer's scores depend on what it has written, so only its best path is used: a step for each
  /// label, and a blank one for each frame.
  static PrunedScores of_transducer(const Path& path, Index frames);

  const std::deque<Step>& steps() const { return steps_; }
  /// The likeliest class of each step, with repeats merged and blanks dropped. Its times are steps.
  Path greedy_path() const;

 private:
  std::deque<Step> steps_;
};

}  // namespace asr
