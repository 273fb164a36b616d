#pragma once

#include <string>

#include "asr/core/random.h"
#include "asr/core/shape.h"

namespace asr::bench {

/// Saves a model of the shape of parakeet-tdt-0.6b-v3, with random weights and a character for each word
/// piece. Its greedy search always advances by 4 frames. A miniature has one narrow block and few classes.
void save_random_parakeet(const std::string& path, bool miniature);

/// Returns a transcript for that model, at the 5 word pieces a second of real speech.
std::string random_parakeet_text(Index seconds, Random random);

}  // namespace asr::bench
