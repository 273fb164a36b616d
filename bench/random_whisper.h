#pragma once

#include <string>

namespace asr::bench {

/// Saves a model with random weights and the shape of whisper-small, or a miniature one. It has positions for
/// 96 tokens of text, and never ends a text sooner.
void save_random_whisper(const std::string& path, bool miniature);

}  // namespace asr::bench
