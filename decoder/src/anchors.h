#pragma once

#include "asr/decoder/alignment.h"

namespace asr {

/// Words [first_word, end_word) are those that steps [first_step, end_step) can be aligned with.
struct SearchWindow {
  Index first_step;
  Index end_step;
  Index first_word;
  Index end_word;
};

/// Windows in order that cover all steps, and overlap in their words. The end of the text counts as one more
/// word.
///
/// They meet at anchors: places where the greedy transcript and the text agree for dozens of labels, on the
/// shortest edit path between the two wholes. Between distant anchors nothing is ruled out, so a mismatch of
/// any length cannot lead the search astray.
std::vector<SearchWindow> windows_between_anchors(const PrunedScores& scores,
                                                  std::span<const WordLabels> words, std::int32_t space);

}  // namespace asr
