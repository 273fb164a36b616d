#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "asr/decoder/transcript.h"
#include "asr/layers/linear.h"
#include "asr/models/network.h"
#include "asr/models/stored_model.h"
#include "asr/models/transducer.h"

namespace asr {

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

  /// Keeps those that pay for their memory: all on a GPU with room to spare, and otherwise those that a
  /// transducer's search multiplies by at every label.
  void keep_prepared_weights(Context& ctx, WeightAccess::Users users) const;

  Index output_frames(Index samples) const;
  double output_frame_seconds() const;

  const Network& encoder() const { return encoder_; }
  Index encoder_width() const { return encoder_.output_width(); }
  /// Null in a CTC model.
  const Transducer* transducer() const { return transducer_ ? &*transducer_ : nullptr; }

  /// From each utterance's features, [frames, bands].
  Sequence encode(Context& ctx, std::span<const std::vector<float>> features,
                  const TrainingPass& pass = {}) const;
  Sequence encode(Context& ctx, const Sequence& features, const TrainingPass& pass = {}) const {
    return encoder_.forward(ctx, features, pass);
  }
  /// Raw. Throws for a transducer.
  Sequence ctc_logits(Context& ctx, const Sequence& encoded) const;
  /// Each utterance's, [frames, classes].
  std::vector<std::vector<float>> ctc_logits_on_host(Context& ctx, const Sequence& encoded) const;
  /// On a GPU, the search runs there too.
  std::vector<ScoredPath> search_greedily(Context& ctx, const Sequence& encoded) const;
  std::vector<Transcript> decode_greedily(Context& ctx, const Sequence& encoded) const;

  void save(Context& ctx, const std::filesystem::path& path, Metadata more = {}) const {
    prepare_save(ctx, path, std::move(more))();
  }
  /// As `prepare_tensor_file`.
  std::function<void()> prepare_save(Context& ctx, const std::filesystem::path& path,
                                     Metadata more = {}) const;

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
