#include "asr/layers/convolution.h"

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/kernels/convolution.h"
#include "asr/kernels/fused.h"
#include "asr/kernels/weight_norm.h"
#include "asr/layers/pointwise.h"
#include "operands.h"
#include "pointwise_pass.h"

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

// A convolution's validated sizes. It also owns the length arrays that the kernel's shape points to.
class ConvolutionSite {
 public:
  // `width` is the width of the convolution's input, which is half of x's if a GLU comes first.
  ConvolutionSite(Context& ctx, const Sequence& x, Index width, const ConvolutionWeights& convolution)
      : input_lengths_(x.lengths), output_lengths_(x.lengths) {
    const Tensor& weight = convolution.weight.values();
    const ConvolutionOptions& options = convolution.options;
    require(weight.shape().rank() == 4,
            "convolution: the weight must be [outputs, time, bands, channels], not {}", weight.shape());
    const Index outputs = weight.dim(0);
    const Index channels = weight.dim(3) * options.groups;
    require_options(options, channels, outputs);
    require_quantizable(ctx, "convolution", "the weight", weight,
                        {outputs, options.time.kernel, options.band.kernel, weight.dim(3)});
    if (convolution.bias.defined())
      require_tensor(ctx, "convolution", "the bias", convolution.bias, {outputs});
    const Index bands = width / channels;
    const Index output_bands = options.band.output_length(bands);
    require(width % channels == 0 && output_bands > 0,
            "convolution: a weight of shape {} in {} groups does not fit an input of shape {}",
            weight.shape(), options.groups, x.values.shape());

    std::vector<std::int32_t> frames;
    for (const std::int32_t length : x.lengths.host())
      frames.push_back(static_cast<std::int32_t>(options.time.output_length(length)));
    if (!std::ranges::equal(frames, x.lengths.host())) output_lengths_ = Lengths(ctx, std::move(frames));
    shape_ = {.input = {.time = x.time()},
              .output = {.time = options.time.output_length(x.time())},
              .input_channels = channels,
              .output_channels = outputs,
              .groups = options.groups,
              .input_bands = bands,
              .output_bands = output_bands,
              .time = axis_of(options.time),
              .band = axis_of(options.band)};
  }

  kernels::ConvolutionShape shape() const {
    kernels::ConvolutionShape shape = shape_;
    shape.input = kernels::frames_of(input_lengths_, shape_.input.time);
    shape.output = kernels::frames_of(output_lengths_, shape_.output.time);
    return shape;
  }

  Sequence empty_output(Context& ctx, DType type) const {
    const Shape shape{output_lengths_.batch(), shape_.output.time,
                      shape_.output_bands * shape_.output_channels};
    return {Tensor::empty(ctx, shape, type), output_lengths_};
  }

 private:
  Lengths input_lengths_;
  Lengths output_lengths_;
  kernels::ConvolutionShape shape_{};
};

Sequence convolve_frames(Context& ctx, const Sequence& x, const ConvolutionWeights& convolution,
                         const Tensor& bias, DType type, kernels::FusedActivation activation = {}) {
  require_activations(ctx, "convolution", x);
  const ConvolutionSite site(ctx, x, x.width(), convolution);
  const Weight& weight = convolution.weight;
  Sequence y = site.empty_output(ctx, type);
  launch(ctx, kernels::ConvolutionForward{site.shape(), x.values, weight.view(), bias.data(), y.values,
                                          activation});

  if (Tape* tape = Tape::recording(ctx, {x.values, weight.values(), bias})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [=, &ctx] {
      launch(ctx,
             kernels::ConvolutionBackward{site.shape(), x.values, weight.view(), dy.tensor(ctx),
                                          gradient_output(ctx, x.values.gradient()),
                                          weight.values().gradient().data(ctx), bias.gradient().data(ctx)});
    });
  }
  return y;
}

bool suits_first_convolution(Context& ctx, const Sequence& x, const ConvolutionWeights& convolution,
                             const NormWeights* norm, const PointwiseSteps& steps) {
  const Tensor& weight = convolution.weight.values();
  const ConvolutionOptions& options = convolution.options;
  if (!convolution.is_parameter || weight.shape().rank() != 4 || weight.dim(3) * options.groups != 1)
    return false;
  if (x.values.dtype() != DType::f32 || x.values.gradient() || steps.dropout > 0 ||
      steps.residual != nullptr || steps.scale != 1)
    return false;
  const auto is_readable = [&](const Tensor& array) {
    return !on_gpu(ctx) || kernels::is_aligned(array.raw());
  };
  if (!kernels::FirstConvolution::suits(weight.dim(1) * weight.dim(2), weight.dim(0)) ||
      !is_readable(convolution.bias))
    return false;
  const bool is_trained =
      ctx.tape() != nullptr && (weight.gradient() || convolution.bias.gradient() ||
                                (norm != nullptr && (norm->scale.gradient() || norm->shift.gradient())));
  // There is a backward kernel only on a GPU, and only without a norm.
  if (is_trained && (!on_gpu(ctx) || norm != nullptr)) return false;
  if (norm == nullptr) return true;
  return norm->groups == weight.dim(0) && options.band.output_length(x.width()) == 1 &&
         is_readable(norm->shift);
}

Sequence first_convolution(Context& ctx, const Sequence& x, const ConvolutionWeights& convolution,
                           const NormWeights& norm, const PointwiseSteps& steps) {
  const ConvolutionSite site(ctx, x, x.width(), convolution);
  const Tensor& weight = convolution.weight.values();
  const Tensor& bias = convolution.bias;
  const auto describe = [=, function = steps.activation, ceiling = steps.ceiling] {
    return kernels::FirstConvolution{site.shape(),    function,      ceiling,
                                     x.values.data(), weight.data(), bias.data()};
  };
  Sequence y = site.empty_output(ctx, type_for(ctx, steps.output_type));
  launch(ctx, kernels::FirstConvolutionForward{describe(), norm.scale.data(), norm.shift.data(), norm.epsilon,
                                               y.values});

  if (Tape* tape = Tape::recording(ctx, {weight, bias})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [=, &ctx] {
      launch_on_gpu(ctx,
                    kernels::FirstConvolutionBackward{describe(), dy.tensor(ctx), weight.gradient().data(ctx),
                                                      bias.gradient().data(ctx), pending_sums(ctx, *tape)});
    });
  }
  return y;
}

// Inference on the CPU overwrites the convolution's output, which in the first layers is large.
Sequence convolve_then_update(Context& ctx, const Sequence& x, const ConvolutionWeights& convolution,
                              const PointwiseSteps& steps) {
  if (const auto activation = as_fused_activation(convolution.weight, steps))
    return convolve_frames(ctx, x, convolution, convolution.bias, DType::f32, *activation);
  Sequence y = convolve_frames(ctx, x, convolution, convolution.bias, DType::f32);
  const PointwisePass pass(ctx, "convolution", y, {}, steps);
  if (!pass.only_adds_bias())
    launch(ctx, kernels::PointwiseForward{pass.describe(), y.values, pass.residual().data(), y.values});
  return y;
}

Branch gated_depthwise(Context& ctx, const Branch& x, const ConvolutionWeights& convolution,
                       const ConvolutionSite& site) {
  const Tensor& input = x.values.values;
  const Tensor& weight = convolution.weight.values();
  const auto describe = [=, bias = x.bias] {
    return kernels::Depthwise{site.shape(), true, input, bias.data(), weight.data()};
  };
  Sequence y = site.empty_output(ctx, type_for(ctx, OutputType::matmul_input));
  launch_on_gpu(ctx, kernels::DepthwiseForward{describe(), nullptr, y.values});

  if (Tape* tape = Tape::recording(ctx, {input, x.bias, weight})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [=, &ctx, dbias = x.bias.gradient()] {
      launch_on_gpu(ctx, kernels::DepthwiseBackward{describe(), dy.tensor(ctx),
                                                    gradient_output(ctx, input.gradient()), dbias.data(ctx),
                                                    weight.gradient().data(ctx), pending_sums(ctx, *tape)});
    });
  }
  return {y, convolution.bias};
}

}  // namespace

Index Window::output_length(Index length) const {
  const Index slack = length + pad_before + pad_after - kernel;
  return length == 0 || slack < 0 ? 0 : (slack / stride) + 1;
}

Sequence convolution(Context& ctx, const Sequence& x, const Tensor& weight, const Tensor& bias,
                     const ConvolutionOptions& options) {
  require_sequence(ctx, "convolution", x);
  return convolve_frames(ctx, x, {weight, bias, options}, bias, DType::f32);
}

Branch convolution_branch(Context& ctx, const Sequence& x, const ConvolutionWeights& convolution) {
  if (!on_gpu(ctx)) return convolve_frames(ctx, x, convolution, convolution.bias, DType::f32);
  return {convolve_frames(ctx, x, convolution, {}, type_for(ctx, OutputType::matmul_input)),
          convolution.bias};
}

Sequence convolution_layer(Context& ctx, const Sequence& x, const ConvolutionWeights& convolution,
                           const NormWeights* norm, const PointwiseSteps& steps) {
  require_activations(ctx, "convolution", x);
  if (suits_first_convolution(ctx, x, convolution, norm, steps))
    return first_convolution(ctx, x, convolution, norm != nullptr ? *norm : NormWeights(), steps);
  if (norm == nullptr && !on_gpu(ctx) && ctx.tape() == nullptr)
    return convolve_then_update(ctx, x, convolution, steps);
  if (norm == nullptr)
    return fused_pointwise(ctx, "convolution", convolution_branch(ctx, x, convolution), steps);
  // Each result replaces the last, so that at most two of these large tensors are held.
  Sequence y = convolve_frames(ctx, x, convolution, convolution.bias, DType::f32);
  y = group_norm(ctx, y, norm->scale, norm->shift, norm->groups, norm->epsilon);
  return fused_pointwise(ctx, "convolution", y, steps);
}

Branch gated_convolution(Context& ctx, const Branch& x, const ConvolutionWeights& convolution) {
  require_activations(ctx, "convolution", x.values);
  const Index width = x.values.width();
  if (on_gpu(ctx) && convolution.is_parameter && width % 2 == 0 &&
      (!x.bias.defined() || x.bias.elements() == width)) {
    const ConvolutionSite site(ctx, x.values, width / 2, convolution);
    if (kernels::Depthwise::suits(site.shape()) && kernels::is_aligned(x.values.values.raw()) &&
        kernels::is_aligned(x.bias.raw()))
      return gated_depthwise(ctx, x, convolution, site);
  }
  return convolution_branch(ctx, glu(ctx, fused_pointwise(ctx, "glu", x, {})), convolution);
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
  const auto add = options.groups == 1 && !extras.gain ? WeightAccess::add_quantizable : WeightAccess::add;
  weight_ = &add(parameters, name + ".weight", shape, initializer);
  if (extras.gain) {
    // The gain starts at a new tap's expected norm, so that the initial weight is the same scale as without
    // weight normalisation.
    const float norm = initializer.spread * std::sqrt(static_cast<float>(outputs * shape[2] * shape[3]) / 3);
    gain_ = &parameters.add(name + ".gain", {options.time.kernel}, {.centre = norm});
  }
  if (extras.bias) bias_ = &parameters.add(name + ".bias", {outputs}, parameters.for_biases(inputs));
}

ConvolutionWeights ModuleAccess::weights_of(Context& ctx, const Convolution& convolution) {
  const Tensor bias = convolution.bias_ != nullptr ? convolution.bias_->value : Tensor();
  if (convolution.gain_ == nullptr) return {*convolution.weight_, bias, convolution.options_};
  return {weight_norm(ctx, convolution.weight_->values(), convolution.gain_->value), bias,
          convolution.options_, false};
}

Sequence Convolution::operator()(Context& ctx, const Sequence& x) const {
  require_sequence(ctx, "convolution", x);
  const ConvolutionWeights own = ModuleAccess::weights_of(ctx, *this);
  return convolve_frames(ctx, x, own, own.bias, DType::f32);
}

}  // namespace asr
