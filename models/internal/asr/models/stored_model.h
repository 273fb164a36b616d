#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "asr/data/text.h"
#include "asr/data/vocabulary.h"
#include "asr/decoder/language_model.h"
#include "asr/models/architecture.h"
#include "asr/models/tensor_file.h"

namespace asr {

constexpr FileFormat checkpoint_format{"asr-checkpoint", 1};

/// How a pretrained model is fine-tuned when the user does not say. The model's importer supplies the values.
struct FineTuningDefaults {
  double learning_rate = 0;  ///< Peak learning rate for AdamW.
  double batch_seconds = 0;  ///< Seconds of audio in a batch.
  Index frozen_layers = 0;   ///< The number of layers, counted from the input, that are not trained.
  Index steps = 0;           ///< Training steps when the pretrained output layer is kept.
  Index new_head_steps = 0;  ///< Training steps when the output layer is reinitialised.
  /// The length of the utterances that the model was pretrained on, in seconds.
  double utterance_seconds = 0;
  /// The peak learning rate with LoRA. A model that has one is adapted with LoRA by default.
  double lora_learning_rate = 0;

  bool operator==(const FineTuningDefaults&) const = default;
};

/// Everything about a model but its weights.
struct ModelDescription {
  Architecture architecture;
  TextRules text_rules;
  Vocabulary vocabulary;
  /// The 95th percentile of the training utterances' lengths, in seconds. Zero if it is not known.
  double utterance_seconds = 0;
  /// Empty unless the model is a pretrained one, or was fine-tuned from one.
  std::optional<FineTuningDefaults> fine_tuning;

  /// The chunk length in seconds that the model handles well, for cutting a long recording.
  double piece_seconds() const;
  Metadata to_metadata() const;
  static ModelDescription stored_in(const TensorFile& file);
};

/// An n-gram language model that is published together with an acoustic model.
struct BundledLanguageModel {
  std::filesystem::path path;
  LmWeights weights;
};

struct HubOrigin {
  std::string name;
  std::string language;  ///< That of the chosen adapter, if the model has one for each.
  std::filesystem::path snapshot;
};

/// A model's description and weights, in asr's names and layouts whichever program wrote the file.
struct StoredModel {
  static constexpr FileFormat format{"asr-model", 2};

  StoredModel(TensorFile tensors, ModelDescription about)
      : file(std::move(tensors)), description(std::move(about)) {}

  /// The non-negative number that the metadata holds under `key`. Empty if the key is absent.
  std::optional<double> number(std::string_view key) const;

  TensorFile file;
  ModelDescription description;
  std::optional<HubOrigin> origin;  ///< Empty unless the model is from the Hugging Face hub.
  std::vector<std::string> notes;   ///< Messages from the importer, to be shown to the user.
  /// The lines of a DeepSpeech alphabet file, unused ones included: a DeepSpeech scorer refers to them by
  /// number. Empty for other models.
  std::vector<std::string> original_labels;
  /// Returns the model's own language model, and downloads it if necessary. Empty if the model has none.
  std::function<BundledLanguageModel()> find_language_model;
};

}  // namespace asr
