#pragma once

// Which training options are valid, and which of them must match between runs or between ranks.

#include "asr/train/options.h"

namespace asr {

/// Counts how many of `alphabet`, `bytes`, `pieces` and `piece_model` are given. More than one is an error.
int vocabulary_sources(const TrainingOptions& options);

/// Throws if a value is out of range, or if two options exclude each other.
void validate(const TrainingOptions& options);

/// Returns the options that must stay the same when a run resumes, as TOML. Checkpoints store this text.
std::string fixed_settings(const TrainingOptions& options);
/// The same in the form that a checkpoint stores and compares. The defaults must have been filled in.
std::string settings_to_resume(TrainingOptions options);

/// Returns the options that every rank of a job must share, as TOML. Paths may differ, and are left out.
std::string shared_settings(const TrainingOptions& options);

}  // namespace asr
