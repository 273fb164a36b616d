#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "asr/data/text.h"
#include "asr/data/vocabulary.h"
#include "asr/decoder/transcript.h"
#include "asr/layers/linear.h"
#include "asr/models/network.h"
#include "asr/models/tensor_file.h"
#include "asr/models/transducer.h"

namespace asr {

/// Everything about a model but its weights.
struct ModelDescription {
  Architecture architecture;
  TextRules text_rules;
  Vocabulary vocabulary;

  Metadata to_metadata() const;
};

/// An opened model file.
struct StoredModel {
  static constexpr FileFormat format{"asr-model", 1};

  /// `path` is a model file, or a run directory for its best model (its last, before any was validated).
  explicit StoredModel(const std::filesystem::path& path);

  TensorFile file;
  ModelDescription description;
};

class Model {
 public:
  /// Starts the names of parameters that only training needs. A model file leaves them out.
  static constexpr std::string_view training_prefix = "training.";
  /// Whether a parameter has a row for each class.
  static bool is_by_class(std::string_view name) {
    return name.starts_with("output.") || name == Transducer::embedding_name;
  }

  /// Parameters that `source` does not give are drawn from the seed.
  Model(Context& ctx, ModelDescription description, std::uint64_t seed, Parameters::Source source = {});
  /// Uses the stored weights in place.
  Model(Context& ctx, const StoredModel& stored);

  const ModelDescription& description() const { return description_; }
  const FrontEnd& front_end() const { return front_end_; }
  Parameters& parameters() { return parameters_; }
  const Parameters& parameters() const { return parameters_; }

  Index output_frames(Index samples) const;
  double output_frame_seconds() const;

  Index encoder_width() const { return encoder_.output_width(); }
  /// Null in a CTC model.
  const Transducer* transducer() const { return transducer_ ? &*transducer_ : nullptr; }

  /// From each utterance's features, [frames, bands].
  Sequence encode(Context& ctx, std::span<const std::vector<float>> features) const;
  /// Raw. Throws for a transducer.
  Sequence ctc_logits(Context& ctx, const Sequence& encoded) const;
  /// Each utterance's, [frames, classes].
  std::vector<std::vector<float>> ctc_logits_on_host(Context& ctx, const Sequence& encoded) const;
  std::vector<Transcript> decode_greedily(Context& ctx, const Sequence& encoded) const;

  void save(Context& ctx, const std::filesystem::path& path) const;

 private:
  ModelDescription description_;
  FrontEnd front_end_;
  Parameters parameters_;
  Network encoder_;
  // One of the two.
  std::optional<Linear> ctc_output_;
  std::optional<Transducer> transducer_;
};

}  // namespace asr
