#pragma once

// Forced alignment of a known text that may differ from the speech.

#include "asr/decoder/pruned_scores.h"

namespace asr {

/// The labels of one word, without spaces. Empty if the model cannot spell it.
using WordLabels = std::vector<std::int32_t>;

/// Whether words may go unspoken, and speech untranscribed.
enum class Mismatch : std::uint8_t { allowed, forbidden };

/// Each word's emissions on the likeliest path, timed in steps; none for a word that the path skips. `space`
/// is the label between words, or -1. Throws if a forbidden mismatch cannot be avoided, or if too long a part
/// of the recording has nothing in common with the text.
std::vector<Path> align_words(const PrunedScores& scores, std::span<const WordLabels> words,
                              std::int32_t space, Mismatch mismatch = Mismatch::allowed);

}  // namespace asr
