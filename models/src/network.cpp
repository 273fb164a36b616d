#include "asr/models/network.h"

#include <optional>

#include "asr/layers/fused_pointwise.h"
#include "asr/layers/linear.h"
#include "asr/layers/lstm.h"
#include "asr/layers/normalization.h"

namespace asr {
namespace {

using Op = std::function<Sequence(Context&, const Sequence&)>;

Op make_op(Parameters& parameters, const std::string& name, const LayerSpec& spec, Index inputs) {
  if (spec.type == LayerSpec::Type::linear) return Linear(parameters, name, inputs, spec.size);
  if (spec.type != LayerSpec::Type::lstm)
    return Convolution(parameters, name, inputs, spec.size, spec.convolution());
  const Lstm lstm(parameters, name, inputs, {spec.size, spec.bidirectional, spec.projection});
  return [lstm](Context& ctx, const Sequence& x) { return lstm(ctx, x).output; };
}

class Layer {
 public:
  Layer(Parameters& parameters, std::string name, const LayerSpec& spec, FrameShape input)
      : name_(std::move(name)), spec_(spec), op_(make_op(parameters, name_, spec, input.inputs_of(spec))) {
    if (spec.norm) norm_.emplace(parameters, name_ + ".norm", input.after(spec).width());
  }

  Sequence operator()(Context& ctx, const Sequence& x) const {
    Sequence y = op_(ctx, x);
    if (norm_) y = (*norm_)(ctx, y);
    return fused_pointwise(
        ctx, name_, y,
        {spec_.activation, static_cast<float>(spec_.dropout), name_, spec_.residual ? &x : nullptr});
  }

 private:
  std::string name_;
  LayerSpec spec_;
  Op op_;
  std::optional<LayerNorm> norm_;
};

}  // namespace

Network::Network(Parameters& parameters, const Architecture& architecture, Index classes) {
  FrameShape shape = architecture.input();
  for (const LayerSpec& spec : architecture.layers) {
    layers_.emplace_back(Layer(parameters, "layers." + std::to_string(layers_.size()), spec, shape));
    shape = shape.after(spec);
  }
  layers_.emplace_back(Linear(parameters, std::string(output_name), shape.width(), classes));
}

Sequence Network::forward(Context& ctx, const Sequence& features) const {
  Sequence x = features;
  for (const Op& layer : layers_) x = layer(ctx, x);
  return x;
}

}  // namespace asr
