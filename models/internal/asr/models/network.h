#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "asr/models/layer.h"

namespace asr {

/// Options of a forward pass in training.
struct ForwardOptions {
  /// SpecAugment settings for the network's mask layers. They must outlive the tape.
  const Augmentation* masks = nullptr;
  /// Gradient checkpointing: keep only each layer's input, and recompute its activations in the backward
  /// pass.
  bool recompute = false;
};

/// A stack of layers, whose parameter names start with "NAME.0.", "NAME.1." and so on.
class Network {
 public:
  Network(Parameters& parameters, const std::string& name, const LayerConfigs& configs, FrameShape input);

  std::size_t size() const { return layers_.size(); }
  const Layer& layer(std::size_t index) const { return *layers_.at(index); }
  Index output_width() const { return output_width_; }

  /// `states` is empty, or has one state for each layer, which that layer starts from and updates.
  Sequence forward(Context& ctx, const Sequence& input, std::span<LayerState> states) const;
  Sequence forward(Context& ctx, const Sequence& input, const ForwardOptions& options = {}) const;

 private:
  OutputType output_type_of(std::size_t index) const;

  std::vector<std::shared_ptr<const Layer>> layers_;
  Index output_width_;
};

}  // namespace asr
