#include "asr/layers/convolution.h"

#include <cmath>

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/core/weight_cache.h"
#include "asr/kernels/convolution.h"
#include "asr/kernels/weight_norm.h"

namespace asr {
namespace {

void require_options(const ConvolutionOptions& options, Index channels, Index outputs) {
  for (const Window& window : {options.time, options.band}) {
    require(window.kernel > 0 && window.stride > 0 && window.pad_before >= 0 && window.pad_after >= 0,
            "convolution: kernel {}, stride {} and padding {} + {} make no window", window.kernel,
            window.stride, window.pad_before, window.pad_after);
  }
  require(options.groups > 0 && channels > 0 && outputs > 0 && channels % options.groups == 0 &&
              outputs % options.groups == 0,
          "convolution: {} groups do not divide {} input and {} output channels", options.groups, channels,
          outputs);
}

kernels::ConvolutionAxis axis_of(const Window& window) {
  return {window.kernel, window.stride, window.pad_before};
}

}  // namespace

Index Window::output_length(Index length) const {
  const Index slack = length + pad_before + pad_after - kernel;
  return length == 0 || slack < 0 ? 0 : (slack / stride) + 1;
}

Sequence convolution(Context& ctx, const Sequence& x, const Tensor& weight, const Tensor& bias,
                     const ConvolutionOptions& options) {
  require_sequence(ctx, "convolution", x);
  require(weight.shape().rank() == 4,
          "convolution: the weight must be [outputs, time, bands, channels], not {}", weight.shape());
  const Index outputs = weight.dim(0);
  const Index channels = weight.dim(3) * options.groups;
  require_options(options, channels, outputs);
  require_tensor(ctx, "convolution", "the weight", weight,
                 {outputs, options.time.kernel, options.band.kernel, weight.dim(3)});
  if (bias.defined()) require_tensor(ctx, "convolution", "the bias", bias, {outputs});
  const Index bands = x.width() / channels;
  const Index output_bands = options.band.output_length(bands);
  require(x.width() % channels == 0 && output_bands > 0,
          "convolution: a weight of shape {} in {} groups does not fit an input of shape {}", weight.shape(),
          options.groups, x.values.shape());

  std::vector<std::int32_t> frames;
  for (const std::int32_t length : x.lengths.host()) {
    frames.push_back(static_cast<std::int32_t>(options.time.output_length(length)));
  }
  const Lengths lengths(ctx, std::move(frames));
  const Index time = options.time.output_length(x.time());
  const auto shape = [=] {
    return kernels::ConvolutionShape{.input = kernels::frames_of(x),
                                     .output = kernels::frames_of(lengths, time),
                                     .input_channels = channels,
                                     .output_channels = outputs,
                                     .groups = options.groups,
                                     .input_bands = bands,
                                     .output_bands = output_bands,
                                     .time = axis_of(options.time),
                                     .band = axis_of(options.band)};
  };
  Sequence y{Tensor::empty(ctx, {x.batch(), time, output_bands * outputs}), lengths};
  launch(ctx,
         kernels::ConvolutionForward{shape(), x.values.data(), weight.data(), bias.data(), y.values.data()});

  if (Tape* tape = Tape::recording(ctx, {x.values, weight, bias})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [=, &ctx] {
      launch(ctx, kernels::ConvolutionBackward{shape(), x.values.data(), weight.data(), dy.data(ctx),
                                               x.values.gradient().data(ctx), weight.gradient().data(ctx),
                                               bias.gradient().data(ctx)});
    });
  }
  return y;
}

Tensor weight_norm(Context& ctx, const Tensor& direction, const Tensor& gain) {
  require(direction.shape().rank() == 4 && direction.elements() > 0,
          "weight_norm: the direction must be [outputs, time, bands, channels], not {}", direction.shape());
  const kernels::WeightNormShape shape{direction.dim(0), direction.dim(1),
                                       direction.dim(2) * direction.dim(3)};
  require_tensor(ctx, "weight_norm", "the direction", direction, direction.shape());
  require_tensor(ctx, "weight_norm", "the gain", gain, {shape.taps});
  Tensor weight = Tensor::empty(ctx, direction.shape());
  const Tensor squares = Tensor::empty(ctx, {shape.taps});
  launch(ctx,
         kernels::WeightNormForward{shape, direction.data(), gain.data(), weight.data(), squares.data()});

  if (Tape* tape = Tape::recording(ctx, {direction, gain})) {
    const Gradient dweight = weight.track();
    tape->record({dweight}, [=, &ctx] {
      launch(ctx, kernels::WeightNormBackward{shape, direction.data(), gain.data(), squares.data(),
                                              dweight.data(ctx), direction.gradient().data(ctx),
                                              gain.gradient().data(ctx)});
    });
  }
  return weight;
}

Convolution::Convolution(Parameters& parameters, const std::string& name, Index channels, Index outputs,
                         const ConvolutionOptions& options, ConvolutionExtras extras)
    : options_(options) {
  require_options(options, channels, outputs);
  const Shape shape{outputs, options.time.kernel, options.band.kernel, channels / options.groups};
  const Index inputs = shape.elements() / outputs;
  const Initializer initializer = parameters.for_weights(inputs, outputs);
  weight_ = &parameters.add(name + ".weight", shape, initializer);
  if (extras.gain) {
    // A new tap's expected norm, so that the weight starts as it would without a gain.
    const float norm = initializer.spread * std::sqrt(static_cast<float>(outputs * shape[2] * shape[3]) / 3);
    gain_ = &parameters.add(name + ".gain", {options.time.kernel}, {.centre = norm});
  }
  if (extras.bias) bias_ = &parameters.add(name + ".bias", {outputs}, parameters.for_biases(inputs));
}

Sequence Convolution::operator()(Context& ctx, const Sequence& x) const {
  const Tensor bias = bias_ != nullptr ? bias_->value : Tensor();
  if (gain_ == nullptr) return convolution(ctx, x, weight_->value, bias, options_);
  const WeightCache::Use no_cache(ctx, nullptr);  // the weight's address will soon be another's
  return convolution(ctx, x, weight_norm(ctx, weight_->value, gain_->value), bias, options_);
}

}  // namespace asr
