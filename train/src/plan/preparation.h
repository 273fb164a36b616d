#pragma once

// Prepares the user's data for a pretrained model, with the help of that model's own transcripts.

#include "asr/train/data_check.h"
#include "plan/drafter.h"

namespace asr {

/// Replaces each row that is longer than `max_seconds` with spans of it. A row that gives none is skipped.
void segment_long_rows(Dataset& set, double max_seconds, int sample_rate, Drafter& drafter,
                       Communicator& peers, int threads, TrainingObserver& observer);

/// Gives bare transcripts the model's case and punctuation. The rows must be measured and normalised.
void restyle_transcripts(std::span<Dataset> sets, const TextRules& rules, Drafter& drafter,
                         TrainingObserver& observer);

/// Finds each row's language and the times of its speech. `language`, unless it is empty, is that of every
/// row.
void find_speech_facts(std::span<Dataset> sets, const std::string& language, int sample_rate,
                       Drafter& drafter, TrainingObserver& observer);

}  // namespace asr
