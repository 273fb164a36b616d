#pragma once

#include "asr/importers/deepspeech.h"
#include "asr/importers/load_model.h"
#include "tensorflow/tensor_set.h"

namespace asr::deepspeech {

/// The index file of a folder's best or last checkpoint.
std::optional<std::filesystem::path> find_checkpoint(const std::filesystem::path& folder, Pick pick);
/// The same, if `path` is a checkpoint's prefix, one of its files, or a file that names it.
std::optional<std::filesystem::path> index_named_by(const std::filesystem::path& path);
StoredModel import_checkpoint(const std::filesystem::path& index, const ImportOptions& options);

bool is_export(const std::filesystem::path& path);
StoredModel import_export(const std::filesystem::path& path);

// What the two importers share.

/// The classes before the blank.
Index count_labels(const tensorflow::TensorSet& tensors);
/// The tensors give the settings' size and layer norm. No labels keep the blank's output alone.
StoredModel convert(tensorflow::TensorSet& tensors, Settings settings, const Labels& labels,
                    Metadata metadata, bool with_moments);

}  // namespace asr::deepspeech
