#pragma once

// Checks that turn a manifest into a corpus fit to train on. Each moves the rows that fail to `skipped`.

#include <map>

#include "asr/core/function_ref.h"
#include "asr/data/alphabet.h"
#include "asr/data/manifest.h"
#include "asr/data/text.h"

namespace asr {

/// Skips each utterance for which `check` throws an Error, with its message as the reason.
void keep_if_valid(Manifest& corpus, int threads, FunctionRef<void(Utterance&)> check);

/// Keeps the `count` rows with the smallest files, or if it is negative the largest; 0 keeps all. That is
/// known without decoding any. With `by_source`, so many of each path that was given. Skipped rows stay,
/// and so do those whose files are missing, unless `replace_faulty` lets others take their places.
void limit_rows(Manifest& corpus, Index count, bool by_source, bool replace_faulty);

/// Normalises the transcripts, and skips those left empty.
void normalize_transcripts(Manifest& corpus, const TextRules& rules, int threads);

/// Both decode the clip to its end, so that a bad one is not met later, and throw if it is unreadable.
Measurement measure_clip(const Utterance& utterance, int sample_rate);
/// This also throws if it is too long or silent.
Measurement measure_speech(const Utterance& utterance, int sample_rate, double max_seconds);

Index total_samples(const Manifest& corpus);

using CharacterCounts = std::map<char32_t, Index>;
void count_characters(const Manifest& corpus, CharacterCounts& counts);
/// `base`, then the other characters in code point order.
Alphabet extend_alphabet(const Alphabet& base, const CharacterCounts& characters);

}  // namespace asr
