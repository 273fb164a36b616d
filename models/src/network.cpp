#include "asr/models/network.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "asr/core/tape.h"
#include "asr/layers/fused_pointwise.h"
#include "asr/layers/gather.h"
#include "asr/layers/masking.h"
#include "blocks.h"

namespace asr {
namespace {

// What only some ops look at.
struct Surroundings {
  LstmState& state;
  const Augmentation* masks = nullptr;
};

using Op = std::function<Sequence(Context&, const Sequence&, Surroundings)>;
using Norm = std::function<Sequence(Context&, const Sequence&)>;

Op stateless(const auto& op) {
  return [op](Context& ctx, const Sequence& x, Surroundings) { return op(ctx, x); };
}

// SpecAugment between layers, with channels for its bands.
Sequence mask_stripes(Context& ctx, const std::string& name, const Sequence& x, const Tensor& fill,
                      const Augmentation& masks) {
  const RandomState& state = ctx.random();
  const Random random = Random(state.seed).fork(state.step).fork(name);
  std::vector<float> frames(x.batch() * x.time(), 1);
  std::vector<float> channels(x.batch() * x.width(), 1);
  for (Index row = 0; row < x.batch(); ++row) {
    const Stripes stripes =
        draw_stripes(x.lengths.host()[row], x.width(), masks,
                     random.fork(state.utterances.empty() ? row : state.utterances.at(row)));
    for (const auto& [first, width] : stripes.of_frames)
      std::fill_n(frames.begin() + (row * x.time()) + first, width, 0.0F);
    for (const auto& [first, width] : stripes.of_bands)
      std::fill_n(channels.begin() + (row * x.width()) + first, width, 0.0F);
  }
  return mask(ctx, x, fill, frames, channels);
}

Op make_op(Parameters& parameters, const std::string& name, const LayerSpec& spec, Index inputs) {
  switch (spec.type) {
    case LayerSpec::Type::linear: return stateless(Linear(parameters, name, inputs, spec.size));
    case LayerSpec::Type::conv1d:
    case LayerSpec::Type::conv2d:
      return stateless(Convolution(parameters, name, inputs, spec.size, spec.convolution(),
                                   {spec.bias, spec.weight_norm}));
    case LayerSpec::Type::stack:
      return stateless(
          [count = spec.stride](Context& ctx, const Sequence& x) { return stack_frames(ctx, x, count); });
    case LayerSpec::Type::identity: return stateless([](Context&, const Sequence& x) { return x; });
    case LayerSpec::Type::mask:
      return [name, fill = &parameters.add(name + ".fill", {inputs}, {})](Context& ctx, const Sequence& x,
                                                                          Surroundings around) {
        return around.masks != nullptr ? mask_stripes(ctx, name, x, fill->value, *around.masks) : x;
      };
    case LayerSpec::Type::transformer: return stateless(TransformerBlock(parameters, name, spec, inputs));
    case LayerSpec::Type::conformer: return stateless(ConformerBlock(parameters, name, spec, inputs));
    case LayerSpec::Type::lstm: break;
  }
  const Lstm lstm(parameters, name, inputs,
                  {spec.size, spec.bidirectional, spec.projection, static_cast<float>(spec.forget_bias)});
  return [lstm](Context& ctx, const Sequence& x, Surroundings around) {
    const LstmResult result = lstm(ctx, x, around.state);
    around.state = result.last;
    return result.output;
  };
}

Norm make_norm(Parameters& parameters, const std::string& name, const LayerSpec& spec, Index width) {
  const auto epsilon = static_cast<float>(spec.norm_epsilon);
  if (!spec.norm) return {};
  if (spec.norm_groups > 0) return GroupNorm(parameters, name, width, spec.norm_groups, epsilon);
  return LayerNorm(parameters, name, width, epsilon);
}

}  // namespace

class Network::Layer {
 public:
  Layer(Parameters& parameters, std::string name, const LayerSpec& spec, FrameShape input)
      : name_(std::move(name)),
        spec_(spec),
        op_(make_op(parameters, name_, spec, input.inputs_of(spec))),
        norm_(make_norm(parameters, name_ + ".norm", spec, input.after(spec).width())) {}

  Sequence operator()(Context& ctx, const Sequence& x, Surroundings around) const {
    Sequence y = op_(ctx, x, around);
    if (spec_.is_block()) return y;
    PointwiseSteps steps{.activation = spec_.activation, .ceiling = static_cast<float>(spec_.ceiling)};
    if (norm_ && spec_.norm_after_activation) y = fused_pointwise(ctx, name_, y, std::exchange(steps, {}));
    if (norm_) y = norm_(ctx, y);
    steps.dropout = static_cast<float>(spec_.dropout);
    steps.layer = name_;
    steps.residual = spec_.residual ? &x : nullptr;
    return fused_pointwise(ctx, name_, y, steps);
  }

 private:
  std::string name_;
  LayerSpec spec_;
  Op op_;
  Norm norm_;
};

Network::Network(Parameters& parameters, const std::string& name, std::span<const LayerSpec> specs,
                 FrameShape input) {
  for (const LayerSpec& spec : specs) {
    layers_.push_back(
        std::make_shared<Layer>(parameters, name + "." + std::to_string(layers_.size()), spec, input));
    input = input.after(spec);
  }
  output_width_ = input.width();
}

Sequence Network::forward(Context& ctx, const Sequence& input, std::span<LstmState> carried) const {
  Sequence x = input;
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    LstmState fresh;
    x = (*layers_[i])(ctx, x, {carried.empty() ? fresh : carried[i]});
  }
  return x;
}

Sequence Network::forward_layer(Context& ctx, std::size_t layer, const Sequence& input,
                                LstmState& carried) const {
  return (*layers_.at(layer))(ctx, input, {carried});
}

Sequence Network::forward(Context& ctx, const Sequence& input, const TrainingPass& pass) const {
  Sequence x = input;
  for (const std::shared_ptr<const Layer>& layer : layers_) {
    const auto lengths = std::make_shared<Lengths>();
    const auto segment = [&ctx, layer, x, lengths, masks = pass.masks] {
      LstmState fresh;
      const Sequence y = (*layer)(ctx, x, {fresh, masks});
      *lengths = y.lengths;
      return y.values;
    };
    x.values = pass.recompute ? Tape::recompute(ctx, segment) : segment();
    x.lengths = *lengths;
  }
  return x;
}

}  // namespace asr
