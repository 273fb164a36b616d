#pragma once

// The importers of Mozilla DeepSpeech 0.7 to 0.9: training checkpoints, and exported graphs (.pb and .pbmm).

#include "asr/importers/deepspeech.h"
#include "asr/importers/load_model.h"
#include "source.h"
#include "tensorflow/tensor_set.h"

namespace asr::deepspeech {

/// The .index file of the best or the last checkpoint in `folder`. Empty if the folder has none.
std::optional<std::filesystem::path> find_checkpoint(const std::filesystem::path& folder, Pick pick);

/// Whether the source is a checkpoint's path prefix, one of its files, or a `checkpoint` file that names it.
bool is_checkpoint(Source& source);
StoredModel import_checkpoint(Source& source, const ImportOptions& options);

/// Whether the source is an exported graph. True also for TensorFlow Lite, which `import_export` refuses.
bool is_export(Source& source);
StoredModel import_export(Source& source, const ImportOptions& options);

// The rest of this file is shared by the two importers.

/// The number of output classes, not counting the blank.
Index count_labels(const tensorflow::TensorSet& tensors);
/// Converts DeepSpeech's tensors to a model. The hidden size and the use of layer norm are taken from the
/// tensors, not from `settings`. If `labels` is empty, the output layer keeps only the blank's row.
StoredModel convert(tensorflow::TensorSet& tensors, Settings settings, const Labels& labels,
                    Metadata metadata, bool with_moments);

}  // namespace asr::deepspeech
