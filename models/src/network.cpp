#include "asr/models/network.h"

#include "asr/core/tape.h"

namespace asr {

Network::Network(Parameters& parameters, const std::string& name, const LayerConfigs& configs,
                 FrameShape input) {
  for (const auto& config : configs) {
    layers_.push_back(config->build(parameters, name + "." + std::to_string(layers_.size()), input));
    input = config->output(input);
  }
  output_width_ = input.width();
}

OutputType Network::output_type_of(std::size_t index) const {
  const bool may_round = index + 1 < layers_.size() && layers_[index + 1]->only_multiplies_input();
  return may_round ? OutputType::matmul_input : OutputType::f32;
}

Sequence Network::forward(Context& ctx, const Sequence& input, std::span<LayerState> states) const {
  Sequence x = input;
  for (std::size_t i = 0; i < layers_.size(); ++i)
    x = layers_[i]->forward(
        ctx, x, {.state = states.empty() ? nullptr : &states[i], .output_type = output_type_of(i)});
  return x;
}

Sequence Network::forward(Context& ctx, const Sequence& input, const ForwardOptions& options) const {
  Sequence x = input;
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    const auto lengths = std::make_shared<Lengths>();
    const ForwardArgs args{.masks = options.masks, .output_type = output_type_of(i)};
    const auto segment = [&ctx, layer = layers_[i], x, lengths, args] {
      const Sequence y = layer->forward(ctx, x, args);
      *lengths = y.lengths;
      return y.values;
    };
    x.values = options.recompute ? Tape::recompute(ctx, segment) : segment();
    x.lengths = *lengths;
  }
  return x;
}

}  // namespace asr
