#pragma once

// Opens the model that a run starts from, and works out what the run keeps of it.

#include <optional>
#include <span>

#include "asr/importers/download.h"
#include "asr/losses/labels.h"
#include "asr/models/stored_model.h"
#include "asr/train/options.h"

namespace asr {

/// Loads or imports the model that `options.init` names. Returns nullopt when training from random weights.
std::optional<StoredModel> open_initial_model(const TrainingOptions& options,
                                              const DownloadObserver& progress = {});

/// Describes the model to train, as far as the options and the initial model determine it. `check_data`
/// completes the description from the transcripts.
ModelDescription describe_model(const TrainingOptions& options, const std::optional<StoredModel>& initial);

/// Returns true if the initial model can already write the language of `transcripts`: its output layer is not
/// reinitialised, and has a trained row for nearly every token of `wanted`. Digits and rare tokens, which a
/// few stray rows can bring, are ignored.
bool keeps_head(const TrainingOptions& options, const Vocabulary& known, const Vocabulary& wanted,
                std::span<const Labels> transcripts);

/// True if the run starts from a pretrained model that can transcribe and align its rows.
bool can_draft(const TrainingOptions& options, const std::optional<StoredModel>& initial);

}  // namespace asr
