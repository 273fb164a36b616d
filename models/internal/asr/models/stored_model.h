#pragma once

#include <filesystem>
#include <optional>

#include "asr/data/text.h"
#include "asr/data/vocabulary.h"
#include "asr/decoder/language_model.h"
#include "asr/models/architecture.h"
#include "asr/models/download.h"
#include "asr/models/tensor_file.h"

namespace asr {

constexpr FileFormat checkpoint_format{"asr-checkpoint", 1};

/// Everything about a model but its weights.
struct ModelDescription {
  Architecture architecture;
  TextRules text_rules;
  Vocabulary vocabulary;
  /// What 95% of its training utterances were no longer than, or 0 if that is not known.
  double utterance_seconds = 0;

  /// The length of the pieces that it handles well, when a recording must be cut.
  double piece_seconds() const;
  Metadata to_metadata() const;
  static ModelDescription stored_in(const TensorFile& file);
};

/// What other programs' files leave open.
struct ImportOptions {
  std::string alphabet;  ///< The file of a DeepSpeech checkpoint's.
  /// Taken for that, if nothing else tells and it has as many labels.
  std::string likely_alphabet;
  /// The output layer is to be fitted to a new vocabulary, so the checkpoint's own may stay unknown.
  bool new_vocabulary = false;
  bool moments = false;  ///< Convert the optimiser's too.
  DownloadObserver progress;
};

/// One that is published with a model.
struct BundledLanguageModel {
  std::filesystem::path path;
  LmWeights weights;
};

/// A model as a file holds it, in our layout whoever wrote it.
struct StoredModel {
  static constexpr FileFormat format{"asr-model", 1};

  /// `path` is a model or checkpoint of ours or DeepSpeech's, a folder of either for its best model,
  /// or a wav2vec2 model's folder or name on the Hugging Face hub.
  explicit StoredModel(const std::filesystem::path& path, const ImportOptions& options = {});
  StoredModel(TensorFile tensors, ModelDescription about)
      : file(std::move(tensors)), description(std::move(about)) {}

  /// A number in the metadata, if it is there.
  std::optional<double> number(std::string_view key) const;

  TensorFile file;
  ModelDescription description;
  std::vector<std::string> notes;  ///< What a user should be told of an import.
  /// An imported alphabet's lines, idle ones included, which a scorer refers to by number.
  std::vector<std::string> original_labels;
  /// Empty if it has none. It may download.
  std::function<BundledLanguageModel()> find_language_model;
};

enum class Pick : std::uint8_t { best_or_last, best, last };

/// The file that a folder stands for. It may hold a run, the numbered runs of `asr deepspeech`, or
/// DeepSpeech's checkpoints. With `resumable`, a checkpoint where there is one.
std::optional<std::filesystem::path> find_model(const std::filesystem::path& folder, Pick pick,
                                                bool resumable = false);
/// FOLDER/asr-N, after the last in which a run has begun.
std::filesystem::path next_numbered_run(const std::filesystem::path& folder);

}  // namespace asr
