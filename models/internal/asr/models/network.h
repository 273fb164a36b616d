#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "asr/data/augmentation.h"
#include "asr/layers/fused.h"
#include "asr/layers/lstm.h"
#include "asr/models/architecture.h"

namespace asr {

/// What a training pass may ask of a network.
struct TrainingPass {
  const Augmentation* masks = nullptr;  ///< For its mask layers. It must outlive the tape.
  bool recompute = false;               ///< Keep only each layer's input, and run it again on the way back.
};

/// A stack of layers, whose parameters are named "NAME.0.", "NAME.1." and so on.
class Network {
 public:
  Network(Parameters& parameters, const std::string& name, std::span<const LayerSpec> specs,
          FrameShape input);

  Index output_width() const { return output_width_; }

  /// `carried`, if it is not empty, has a state for each layer: an LSTM starts from it, and leaves its last
  /// there.
  Sequence forward(Context& ctx, const Sequence& input, std::span<LstmState> carried = {}) const;
  Sequence forward(Context& ctx, const Sequence& input, const TrainingPass& pass) const;
  Sequence forward_layer(Context& ctx, std::size_t layer, const Sequence& input, LstmState& carried) const;

 private:
  class Layer;

  OutputType output_type_of(std::size_t layer) const;

  std::vector<std::shared_ptr<const Layer>> layers_;
  Index output_width_;
};

}  // namespace asr
