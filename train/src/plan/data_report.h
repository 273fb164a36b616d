#pragma once

// Tells the user what the data check has found, and refuses data that is too damaged to train on.

#include "asr/train/data_check.h"
#include "asr/train/train.h"

namespace asr {

/// Reports a dataset's size and skipped rows. Throws if more than `max_skipped_share` of it was skipped.
void report_dataset(std::string_view title, const Dataset& set, double max_skipped_share, int sample_rate,
                    TrainingObserver& observer);

/// Throws if one of the dev manifests has no usable row in `corpus`.
void require_each_dev_set(std::span<const std::string> manifests, const Manifest& corpus);

/// Warns of recordings in a dev or test set that are also in the training set.
void warn_of_leaks(std::span<const Dataset> sets, TrainingObserver& observer);

/// Warns of transcripts with digits, if the initial model's vocabulary, `known`, has none.
void warn_of_digits(const Vocabulary& known, const Manifest& corpus, TrainingObserver& observer);

}  // namespace asr
