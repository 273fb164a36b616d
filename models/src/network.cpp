#include "asr/models/network.h"

#include <functional>
#include <optional>
#include <utility>

#include "asr/layers/fused_pointwise.h"
#include "asr/layers/gather.h"
#include "asr/layers/linear.h"
#include "asr/layers/normalization.h"

namespace asr {
namespace {

using Op = std::function<Sequence(Context&, const Sequence&, LstmState&)>;

Op stateless(const auto& op) {
  return [op](Context& ctx, const Sequence& x, LstmState&) { return op(ctx, x); };
}

Op make_op(Parameters& parameters, const std::string& name, const LayerSpec& spec, Index inputs) {
  switch (spec.type) {
    case LayerSpec::Type::linear: return stateless(Linear(parameters, name, inputs, spec.size));
    case LayerSpec::Type::conv1d:
    case LayerSpec::Type::conv2d:
      return stateless(Convolution(parameters, name, inputs, spec.size, spec.convolution()));
    case LayerSpec::Type::stack:
      return stateless(
          [count = spec.stride](Context& ctx, const Sequence& x) { return stack_frames(ctx, x, count); });
    case LayerSpec::Type::lstm: break;
  }
  const Lstm lstm(parameters, name, inputs,
                  {spec.size, spec.bidirectional, spec.projection, static_cast<float>(spec.forget_bias)});
  return [lstm](Context& ctx, const Sequence& x, LstmState& state) {
    const LstmResult result = lstm(ctx, x, state);
    state = result.last;
    return result.output;
  };
}

}  // namespace

class Network::Layer {
 public:
  Layer(Parameters& parameters, std::string name, const LayerSpec& spec, FrameShape input)
      : name_(std::move(name)), spec_(spec), op_(make_op(parameters, name_, spec, input.inputs_of(spec))) {
    if (spec.norm)
      norm_.emplace(parameters, name_ + ".norm", input.after(spec).width(),
                    static_cast<float>(spec.norm_epsilon));
  }

  Sequence operator()(Context& ctx, const Sequence& x, LstmState& state) const {
    Sequence y = op_(ctx, x, state);
    PointwiseSteps steps{.activation = spec_.activation, .ceiling = static_cast<float>(spec_.ceiling)};
    if (norm_ && spec_.norm_after_activation) y = fused_pointwise(ctx, name_, y, std::exchange(steps, {}));
    if (norm_) y = (*norm_)(ctx, y);
    steps.dropout = static_cast<float>(spec_.dropout);
    steps.layer = name_;
    steps.residual = spec_.residual ? &x : nullptr;
    return fused_pointwise(ctx, name_, y, steps);
  }

 private:
  std::string name_;
  LayerSpec spec_;
  Op op_;
  std::optional<LayerNorm> norm_;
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
    x = (*layers_[i])(ctx, x, carried.empty() ? fresh : carried[i]);
  }
  return x;
}

}  // namespace asr
