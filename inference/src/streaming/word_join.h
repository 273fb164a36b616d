#pragma once

#include <span>
#include <vector>

#include "asr/decoder/transcript.h"

namespace asr {

/// Returns the words of a new hypothesis that follow the committed ones, so that none is repeated or lost.
///
/// The hypothesis covers the last committed words again, perhaps with other spellings and slightly other
/// times. `pending` holds the words that followed them in the previous hypothesis.
std::vector<Word> words_after(std::span<const Word> committed, std::span<const Word> pending,
                              std::vector<Word> hypothesis);

}  // namespace asr
