#pragma once

#include "asr/decoder/alignment.h"

namespace asr {

/// A region of the forced alignment search: steps [first_step, end_step) may be aligned only with words
/// [first_word, end_word).
struct SearchWindow {
  Index first_step;
  Index end_step;
  Index first_word;
  Index end_word;
};

/// Divides a long forced alignment into consecutive windows that cover all steps and overlap in their words.
/// The end of the text counts as one more word. Windows meet at anchors: points on the edit distance
/// alignment where the greedy transcript and the text agree for dozens of labels. Nothing is pruned between
/// anchors, so a mismatch of any length cannot derail the search.
std::vector<SearchWindow> windows_between_anchors(const PrunedScores& scores,
                                                  std::span<const WordLabels> words, std::int32_t space);

}  // namespace asr
