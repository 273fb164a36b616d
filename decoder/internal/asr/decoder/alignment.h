#pragma once

// Forced alignment of a known text with audio. The text may differ from what was said.

#include "asr/decoder/pruned_scores.h"

namespace asr {

/// The labels of one word, without spaces. Empty if the model's vocabulary cannot spell the word.
using WordLabels = std::vector<std::int32_t>;

/// Whether the alignment may skip words that were not spoken, and speech that is not in the text.
enum class Mismatch : std::uint8_t { allowed, forbidden };

/// Returns each word's emissions on the Viterbi path, with times as indices into `scores.steps()`. A skipped
/// word gets none. `space` is the word separator's label, or -1. Throws if a forbidden mismatch is
/// unavoidable, or if too long a part of the recording does not match the text at all.
std::vector<Path> align_words(const PrunedScores& scores, std::span<const WordLabels> words,
                              std::int32_t space, Mismatch mismatch = Mismatch::allowed);

}  // namespace asr
