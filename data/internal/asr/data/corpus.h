#pragma once

// Checks that turn a manifest into a corpus fit to train on. Each moves the rows that fail to `skipped`.

#include "asr/core/function_ref.h"
#include "asr/data/alphabet.h"
#include "asr/data/manifest.h"
#include "asr/data/text.h"

namespace asr {

/// Skips each utterance for which `check` throws an Error, with its message as the reason.
/// Throws if none is left.
void keep_if_valid(Manifest& corpus, int threads, FunctionRef<void(Utterance&)> check);

/// Normalises the transcripts, and skips those left empty.
void normalize_transcripts(Manifest& corpus, const TextRules& rules, int threads);

/// Decodes the clip to its end, so that a bad one is not met later, and gives its samples. Throws if it is
/// unreadable, too long or silent.
Index measure_clip(const Utterance& utterance, int sample_rate, double max_seconds);
/// Measures every clip, and records its length.
void check_audio(Manifest& corpus, int sample_rate, double max_seconds, int threads);

/// `base`, then the corpus's other characters in code point order.
Alphabet extend_alphabet(const Alphabet& base, const Manifest& corpus);

Index total_samples(const Manifest& corpus);

}  // namespace asr
