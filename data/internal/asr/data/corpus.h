#pragma once

// Validation and filtering of a manifest before training. Rows that fail a check move to `Manifest::skipped`.

#include <map>

#include "asr/core/function_ref.h"
#include "asr/data/alphabet.h"
#include "asr/data/manifest.h"
#include "asr/data/text.h"

namespace asr {

/// Runs `check` on every utterance in parallel. An utterance for which it throws an Error is skipped, with
/// the error's text as the reason.
void keep_if_valid(Manifest& corpus, int threads, FunctionRef<void(Utterance&)> check);

/// Keeps the `count` rows with the smallest audio files, or the largest if `count` is negative; 0 keeps all.
/// No audio is decoded. With `by_source`, the limit applies to each given manifest separately. Skipped rows
/// and rows with missing files are kept for reporting, unless `replace_faulty` lets other rows replace them.
void limit_rows(Manifest& corpus, Index count, bool by_source, bool replace_faulty);

/// Applies text normalisation to the transcripts, and skips the rows whose transcript becomes empty.
void normalize_transcripts(Manifest& corpus, const TextRules& rules, int threads);

/// Decodes a whole clip to find its length and hash, so that damage is found before training. Throws if the
/// clip is unreadable.
Measurement measure_clip(const Utterance& utterance, int sample_rate);
/// Like `measure_clip`, but also throws if the clip is silent or longer than `max_seconds`.
Measurement measure_speech(const Utterance& utterance, int sample_rate, double max_seconds);

Index total_samples(const Manifest& corpus);

using CharacterCounts = std::map<char32_t, Index>;
void count_characters(const Manifest& corpus, CharacterCounts& counts);
/// Returns the alphabet `base`, followed by the `characters` that it lacks, in code point order.
Alphabet extend_alphabet(const Alphabet& base, const CharacterCounts& characters);

}  // namespace asr
