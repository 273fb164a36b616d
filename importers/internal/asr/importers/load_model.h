#pragma once

#include <filesystem>
#include <optional>

#include "asr/importers/download.h"
#include "asr/models/stored_model.h"

namespace asr {

/// What other programs' files leave open.
struct ImportOptions {
  std::string alphabet;  ///< The alphabet file of a DeepSpeech checkpoint.
  /// An alphabet file to assume if nothing else tells, and if it has as many labels as the checkpoint.
  std::string likely_alphabet;
  /// The output layer is to be fitted to a new vocabulary, so the checkpoint's own may stay unknown.
  bool new_vocabulary = false;
  bool moments = false;  ///< Convert the optimiser's state too.
  DownloadObserver progress;
};

/// `path` is a model or checkpoint of ours or DeepSpeech's, a folder of either for its best model, or a
/// wav2vec2 model's folder or name on the Hugging Face hub.
StoredModel load_model(const std::filesystem::path& path, const ImportOptions& options = {});

enum class Pick : std::uint8_t { best_or_last, best, last };

/// The file that a folder stands for. It may hold a run, the numbered runs of `asr deepspeech`, or
/// DeepSpeech's checkpoints. With `resumable`, a checkpoint where there is one.
std::optional<std::filesystem::path> find_model(const std::filesystem::path& folder, Pick pick,
                                                bool resumable = false);
/// FOLDER/asr-N, after the last in which a run has begun.
std::filesystem::path next_numbered_run(const std::filesystem::path& folder);

}  // namespace asr
