#pragma once

#include <filesystem>
#include <optional>

#include "asr/importers/download.h"
#include "asr/models/stored_model.h"

namespace asr {

/// Settings for loading a model, most of them for facts that other programs' files do not record.
struct ImportOptions {
  std::string alphabet;  ///< The alphabet file that a DeepSpeech checkpoint was trained with.
  /// An alphabet file to assume for a DeepSpeech checkpoint that has none of its own. It is used only if it
  /// has as many labels as the checkpoint.
  std::string likely_alphabet;
  /// True if the caller will replace the output layer, so an unknown or unusable vocabulary is no error.
  bool new_vocabulary = false;
  bool moments = false;  ///< Whether to load the optimiser's state (Adam's moments) as well as the weights.
  DownloadObserver progress;
  bool is_lora_base = false;  ///< Refuses a LoRA file, so that one cannot lead back to itself.
};

/// Loads a model of any supported format. `path` is an asr model file, LoRA file or checkpoint, a DeepSpeech
/// checkpoint or export, a training folder of either program (for its best model), a folder that transformers
/// saved, a .nemo file, or a model's name on the Hugging Face hub.
StoredModel load_model(const std::filesystem::path& path, const ImportOptions& options = {});

/// Which of a training run's models to use: that of the best validation score, or the latest.
enum class Pick : std::uint8_t { best_or_last, best, last };

/// The model file in `folder`, which may be a run directory, hold numbered run directories (asr-1, asr-2...)
/// or hold DeepSpeech checkpoints. Empty if there is none. With `resumable`, a checkpoint that has the
/// optimiser's state is preferred to the plain model file.
std::optional<std::filesystem::path> find_model(const std::filesystem::path& folder, Pick pick,
                                                bool resumable = false);
/// The run directory FOLDER/asr-N for a new run. N follows the last run that has saved anything.
std::filesystem::path next_numbered_run(const std::filesystem::path& folder);

}  // namespace asr
