#include "asr/models/network.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "asr/core/tape.h"
#include "asr/layers/fused.h"
#include "asr/layers/gather.h"
#include "asr/layers/masking.h"
#include "blocks.h"

namespace asr {
namespace {

// What only some ops look at.
struct Surroundings {
  LstmState& state;
  const Augmentation* masks = nullptr;
  OutputType output_type = OutputType::f32;  // of the layer's output
};

using Op = std::function<Branch(Context&, const Sequence&, Surroundings)>;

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
    case LayerSpec::Type::linear:
      return stateless([linear = Linear(parameters, name, inputs, spec.size)](
                           Context& ctx, const Sequence& x) { return ModuleAccess::branch(ctx, linear, x); });
    case LayerSpec::Type::conv1d:
    case LayerSpec::Type::conv2d: return {};  // the layer holds it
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

}  // namespace

class Network::Layer {
 public:
  Layer(Parameters& parameters, std::string name, const LayerSpec& spec, FrameShape input)
      : name_(std::move(name)), spec_(spec), op_(make_op(parameters, name_, spec, input.inputs_of(spec))) {
    if (!op_)
      convolution_.emplace(parameters, name_, input.inputs_of(spec), spec.size, spec.convolution(),
                           ConvolutionExtras{spec.bias, spec.weight_norm});
    const Index width = input.after(spec).width();
    const auto epsilon = static_cast<float>(spec.norm_epsilon);
    if (spec.norm && spec.norm_groups > 0)
      group_norm_.emplace(parameters, name_ + ".norm", width, spec.norm_groups, epsilon);
    if (spec.norm && spec.norm_groups == 0) layer_norm_.emplace(parameters, name_ + ".norm", width, epsilon);
  }

  bool only_multiplies_input() const {
    return (convolution_ || spec_.type == LayerSpec::Type::linear) && !spec_.residual;
  }

  Sequence operator()(Context& ctx, const Sequence& x, Surroundings around) const {
    if (spec_.is_block()) return op_(ctx, x, around).values;
    PointwiseSteps steps{.activation = spec_.activation,
                         .dropout = static_cast<float>(spec_.dropout),
                         .layer = name_,
                         .residual = spec_.residual ? &x : nullptr,
                         .ceiling = static_cast<float>(spec_.ceiling),
                         .output_type = around.output_type};
    const bool activates_first = spec_.norm && spec_.norm_after_activation;
    if (convolution_ && !layer_norm_ && !activates_first) {
      const NormWeights norm = group_norm_ ? ModuleAccess::weights_of(*group_norm_) : NormWeights();
      return convolution_layer(ctx, x, ModuleAccess::weights_of(ctx, *convolution_),
                               group_norm_ ? &norm : nullptr, steps);
    }
    Branch y = convolution_ ? convolution_branch(ctx, x, ModuleAccess::weights_of(ctx, *convolution_))
                            : op_(ctx, x, around);
    if (activates_first)
      y = fused_pointwise(ctx, name_, y,
                          {.activation = std::exchange(steps.activation, {}), .ceiling = steps.ceiling});
    if (layer_norm_)
      return fused_layer_norm(ctx, std::move(y), ModuleAccess::weights_of(*layer_norm_), {.after = steps})
          .output;
    if (group_norm_) y = (*group_norm_)(ctx, fused_pointwise(ctx, name_, y, {}));
    return fused_pointwise(ctx, name_, y, steps);
  }

 private:
  std::string name_;
  LayerSpec spec_;
  // One of the two.
  Op op_;
  std::optional<Convolution> convolution_;
  std::optional<LayerNorm> layer_norm_;
  std::optional<GroupNorm> group_norm_;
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
    x = (*layers_[i])(ctx, x, {carried.empty() ? fresh : carried[i], nullptr, output_type_of(i)});
  }
  return x;
}

OutputType Network::output_type_of(std::size_t layer) const {
  return layer + 1 < layers_.size() && layers_[layer + 1]->only_multiplies_input() ? OutputType::matmul_input
                                                                                   : OutputType::f32;
}

Sequence Network::forward_layer(Context& ctx, std::size_t layer, const Sequence& input,
                                LstmState& carried) const {
  return (*layers_.at(layer))(ctx, input, {carried});
}

Sequence Network::forward(Context& ctx, const Sequence& input, const TrainingPass& pass) const {
  Sequence x = input;
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    const auto lengths = std::make_shared<Lengths>();
    const auto segment = [&ctx, layer = layers_[i], x, lengths, masks = pass.masks,
                          output_type = output_type_of(i)] {
      LstmState fresh;
      const Sequence y = (*layer)(ctx, x, {fresh, masks, output_type});
      *lengths = y.lengths;
      return y.values;
    };
    x.values = pass.recompute ? Tape::recompute(ctx, segment) : segment();
    x.lengths = *lengths;
  }
  return x;
}

}  // namespace asr
