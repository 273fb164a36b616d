#pragma once

#include <span>

#include "asr/decoder/transcript.h"

namespace asr {

/// Joins a stream's utterances into one transcript. It has an n-best list only if at most one of them has
/// words.
inline Transcript joined_utterances(std::span<const Transcript> utterances) {
  Transcript all;
  for (const Transcript& part : utterances) {
    if (all.words.empty()) {
      all = part;
    } else if (!part.words.empty()) {
      all.text += " " + part.text;
      all.words.insert(all.words.end(), part.words.begin(), part.words.end());
      all.alternatives.clear();
    }
  }
  return all;
}

}  // namespace asr
