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

/// One that is published with a model.
struct BundledLanguageModel {
  std::filesystem::path path;
  LmWeights weights;
};

/// A model as a file holds it, in our layout whoever wrote it.
struct StoredModel {
  static constexpr FileFormat format{"asr-model", 1};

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

}  // namespace asr
