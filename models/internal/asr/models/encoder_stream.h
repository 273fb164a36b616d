#pragma once

#include "asr/models/model.h"

namespace asr {

/// Runs a model's encoder on an utterance that arrives in pieces, with the same output as for the whole.
/// Each call may use a different context of the same device. The model must outlive it.
class EncoderStream {
 public:
  explicit EncoderStream(const Model& model) : model_(&model), states_(model.encoder().size()) {}

  /// Takes [frames, width] features, and returns a batch of one, or nothing if no output frame is ready.
  /// A layer that looks ahead holds frames back until `is_last`.
  std::optional<Sequence> feed(Context& ctx, const std::vector<float>& features, bool is_last);

 private:
  const Model* model_;
  std::vector<LayerState> states_;
};

}  // namespace asr
