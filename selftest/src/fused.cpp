// Test cases for the fused ops. Each chains a few ops, as a network does, since only then do they see bf16
// inputs and deferred biases. The references chain those of the unfused ops.

#include "asr/layers/fused.h"

#include <algorithm>
#include <cmath>

#include "asr/layers/batch_norm.h"
#include "asr/selftest/catalog.h"
#include "asr/selftest/dropout.h"

namespace asr::selftest {
namespace {

using kernels::Activation;
using Tensors = std::vector<Tensor>;

Doubles reference_of(const Case& plain, const std::vector<Doubles>& inputs) {
  return plain.reference(inputs)[0];
}

Doubles scaled_sum(Doubles a, double factor, const Doubles& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = (factor * a[i]) + b[i];
  return a;
}

// Replaces the NaN in an input's padding with the 0 that the references use.
Doubles without_padding(Doubles x) {
  std::ranges::replace_if(x, [](double value) { return std::isnan(value); }, 0);
  return x;
}

// Part `index` of `parts` equal parts.
Doubles part_of(const Doubles& whole, Index index, Index parts) {
  const Index size = std::ssize(whole) / parts;
  return {whole.begin() + (index * size), whole.begin() + ((index + 1) * size)};
}

Input random_weight(const std::string& name, const Shape& shape) {
  return random_input(name, shape,
                      std::sqrt(3 * static_cast<float>(shape[0]) / static_cast<float>(shape.elements())));
}

double matmul_flops(const Frames& lengths, Index weights) {
  double frames = 0;
  for (const double length : lengths) frames += length;
  return 6 * frames * static_cast<double>(weights);
}

Tensor finished(Context& ctx, const Branch& x) { return fused_pointwise(ctx, "finish", x, {}).values; }

Frames output_lengths(const Frames& lengths, const Window& window) {
  Frames outputs;
  for (const Index length : lengths)
    outputs.push_back(static_cast<std::int32_t>(window.output_length(length)));
  return outputs;
}

// The sinusoidal encodings of the distances from time - 1 down to -(time - 1).
Doubles sinusoids(Index time, Index width) {
  Doubles rows;
  for (Index distance = time - 1; distance > -time; --distance) {
    for (Index column = 0; column < width; ++column) {
      const double exponent = static_cast<double>(column - (column % 2)) / static_cast<double>(width);
      const double angle = static_cast<double>(distance) / std::pow(1e4, exponent);
      rows.push_back(column % 2 == 0 ? std::sin(angle) : std::cos(angle));
    }
  }
  return rows;
}

}  // namespace

Case feed_forward(const Frames& lengths, Index width) {
  constexpr Index hidden = 24;
  const auto run = [=](Context& ctx, const Tensors& in) {
    ctx.random() = {.seed = 7, .step = 3};
    const Sequence x{in[0], Lengths(ctx, lengths)};
    const Sequence inner = fused_pointwise(ctx, "layer", linear_branch(ctx, x, in[1], in[2]),
                                           {.activation = Activation::gelu,
                                            .dropout = dropout_rate,
                                            .layer = "layer",
                                            .output_type = OutputType::matmul_input});
    const Normalized y = fused_layer_norm(
        ctx, linear_branch(ctx, inner, in[3], in[4]), {in[5], in[6]},
        {{.dropout = dropout_rate, .layer = "layer", .residual = &x, .scale = 0.5F},
         {.activation = Activation::silu, .dropout = dropout_rate, .layer = "layer", .residual = &x},
         true,
         true});
    return Tensors{y.output.values, y.sum.values, linear_in_f32(ctx, y.operand, in[1], in[2]).values};
  };
  const auto reference = [=](const std::vector<Doubles>& in) {
    const Doubles x = without_padding(in[0]);
    Doubles inner = reference_of(linear(lengths, width, hidden), {x, in[1], in[2]});
    inner = reference_of(dropout(lengths, hidden), {reference_of(gelu(lengths, hidden), {inner})});
    const Doubles branch = reference_of(linear(lengths, hidden, width), {inner, in[3], in[4]});
    const Doubles sum = scaled_sum(reference_of(dropout(lengths, width), {branch}), 0.5, x);
    Doubles y =
        reference_of(silu(lengths, width), {reference_of(layer_norm(lengths, width), {sum, in[5], in[6]})});
    y = scaled_sum(reference_of(dropout(lengths, width), {y}), 1, x);
    return std::vector{y, sum, reference_of(linear(lengths, width, hidden), {y, in[1], in[2]})};
  };
  return {
      {random_sequence("x", lengths, width), random_weight("inner", {hidden, width}),
       random_input("inner bias", {hidden}), random_weight("outer", {width, hidden}),
       random_input("outer bias", {width}), random_input("scale", {width}), random_input("shift", {width})},
      run,
      reference,
      matmul_flops(lengths, 3 * hidden * width)};
}

Case gated_convolution(const Frames& lengths, Index width, Index taps) {
  constexpr Index inputs = 8;
  const ConvolutionOptions options{.time = Window::centred(taps), .groups = width};
  const auto run = [=](Context& ctx, const Tensors& in) {
    const Branch doubled = linear_branch(ctx, {in[0], Lengths(ctx, lengths)}, in[1], in[2]);
    const Branch convolved = asr::gated_convolution(ctx, doubled, {in[3], in[4], options});
    return Tensors{finished(ctx, fused_layer_norm(ctx, convolved, {in[5], in[6]},
                                                  {.after = {.activation = Activation::silu,
                                                             .output_type = OutputType::matmul_input}})
                                     .output)};
  };
  const auto reference = [=](const std::vector<Doubles>& in) {
    Doubles y = reference_of(glu(lengths, width),
                             {reference_of(linear(lengths, inputs, 2 * width), {in[0], in[1], in[2]})});
    y = reference_of(convolution({lengths, 1, width, width, options}), {y, in[3], in[4]});
    return std::vector<Doubles>{
        reference_of(silu(lengths, width), {reference_of(layer_norm(lengths, width), {y, in[5], in[6]})})};
  };
  return {{random_sequence("x", lengths, inputs), random_weight("inner", {2 * width, inputs}),
           random_input("inner bias", {2 * width}), random_weight("taps", {width, taps, 1, 1}),
           random_input("bias", {width}), random_input("scale", {width}), random_input("shift", {width})},
          run,
          reference,
          matmul_flops(lengths, width * ((2 * inputs) + taps))};
}

Case frozen_batch_norm(const Frames& lengths, Index width) {
  constexpr Index inputs = 8;
  Input mean = random_input("mean", {width});
  Input variance = random_input("variance", {width});
  Input scale = random_input("scale", {width});
  mean.differentiable = variance.differentiable = false;
  for (float& value : variance.values) value += 1.5F;
  variance.values[0] = 2e-9F;
  scale.values[0] = 3e-3F;
  const auto run = [=](Context& ctx, const Tensors& in) {
    const Branch x = linear_branch(ctx, {in[0], Lengths(ctx, lengths)}, in[1], in[2]);
    return Tensors{finished(ctx, asr::frozen_batch_norm(ctx, x, {in[3], in[4], in[5], in[6]},
                                                        {.activation = Activation::silu,
                                                         .output_type = OutputType::matmul_input}))};
  };
  const auto reference = [=](const std::vector<Doubles>& in) {
    Doubles y = reference_of(linear(lengths, inputs, width), {in[0], in[1], in[2]});
    for (std::size_t i = 0; i < y.size(); ++i) {
      const std::size_t channel = i % width;
      y[i] = ((y[i] - in[3][channel]) / std::sqrt(in[4][channel] + 1e-5) * in[5][channel]) + in[6][channel];
    }
    return std::vector<Doubles>{reference_of(silu(lengths, width), {y})};
  };
  return {{random_sequence("x", lengths, inputs), random_weight("weight", {width, inputs}),
           random_input("bias", {width}), mean, variance, scale, random_input("shift", {width})},
          run,
          reference,
          matmul_flops(lengths, width * inputs)};
}

Case first_convolutions(const ConvolutionSize& first, const ConvolutionOptions& then,
                        bool frozen_group_norm) {
  const ConvolutionSize second{output_lengths(first.lengths, first.options.time),
                               first.options.band.output_length(first.bands), first.outputs, 8, then};
  const Frames lengths = output_lengths(second.lengths, then.time);
  const Index middle = second.bands * first.outputs;
  const Index width = then.band.output_length(second.bands) * second.outputs;
  std::vector<Input> inputs = convolution(first).inputs;
  for (const char* name : {"group scale", "group shift"})
    inputs.push_back(random_input(name, {first.outputs}));
  for (Input& input : inputs)
    input.differentiable = !frozen_group_norm && (input.name == "weight" || input.name == "bias");
  if (frozen_group_norm) {
    // Adds an offset that exposes a one-pass variance's cancellation. Multiples of 1/16 stay exact there in
    // bf16.
    for (float& value : inputs[0].values) value = 10 + (std::round(16 * value) / 16);
  }
  inputs.push_back(random_weight(
      "second weight", {second.outputs, then.time.kernel, then.band.kernel, first.outputs / then.groups}));
  inputs.push_back(random_input("second bias", {second.outputs}));
  for (const char* name : {"scale", "shift"}) inputs.push_back(random_input(name, {width}));

  const auto run = [=](Context& ctx, const Tensors& in) {
    const NormWeights norm{in[3], in[4], 1e-5F, first.outputs};
    const Sequence hidden =
        convolution_layer(ctx, {in[0], Lengths(ctx, first.lengths)}, {in[1], in[2], first.options},
                          frozen_group_norm ? &norm : nullptr,
                          {.activation = Activation::gelu, .output_type = OutputType::matmul_input});
    return Tensors{
        fused_layer_norm(ctx, convolution_branch(ctx, hidden, {in[5], in[6], then}), {in[7], in[8]}, {})
            .output.values};
  };
  const auto reference = [=](const std::vector<Doubles>& in) {
    Doubles y = reference_of(convolution(first), {in[0], in[1], in[2]});
    if (frozen_group_norm) y = reference_of(group_norm(second.lengths, middle, middle), {y, in[3], in[4]});
    y = reference_of(convolution(second), {reference_of(gelu(second.lengths, middle), {y}), in[5], in[6]});
    return std::vector<Doubles>{reference_of(layer_norm(lengths, width), {y, in[7], in[8]})};
  };
  return {inputs, run, reference, convolution(first).flops + convolution(second).flops};
}

// The RoPE reference is fixed at four heads.
Case self_attention(const AttentionSize& size, bool has_rotary, bool has_biases) {
  const Frames& lengths = size.lengths;
  const Index width = size.heads * size.head_size;
  Input biases = random_input("biases", {3 * width});
  for (float& value : std::span(biases.values).subspan(width, width)) value += size.key_offset;
  if (!has_biases) biases = {"biases", biases.shape, std::vector<float>(3 * width), false};
  std::vector inputs{random_sequence("x", lengths, width), random_weight("weights", {3 * width, width}),
                     biases};
  if (size.relative) {
    inputs.push_back(random_weight("position weight", {width, width}));
    inputs.push_back(random_input("content bias", {size.heads, size.head_size}));
    inputs.push_back(random_input("position bias", {size.heads, size.head_size}));
  }
  const std::int32_t time = std::ranges::max(lengths);
  const Frames distances{size.relative ? (2 * time) - 1 : 0};
  const auto run = [=](Context& ctx, const Tensors& in) {
    ctx.random() = {.seed = 7, .step = 3};
    const auto part = [&](const Tensor& whole, Index i) { return whole.slice(i * width, (i + 1) * width); };
    AttentionWeights weights{{part(in[1], 0), part(in[1], 1), part(in[1], 2)}};
    if (has_biases) weights.biases = {part(in[2], 0), part(in[2], 1), part(in[2], 2)};
    if (size.relative) weights.relative = {in[3], in[4], in[5]};
    return Tensors{finished(
        ctx, asr::self_attention(ctx, {in[0], Lengths(ctx, lengths)}, weights,
                                 {size.heads, has_rotary, size.dropout ? dropout_rate : 0}, "layer"))};
  };
  const auto reference = [=](const std::vector<Doubles>& in) {
    std::vector<Doubles> projected;
    for (Index i = 0; i < 3; ++i) {
      projected.push_back(
          reference_of(linear(lengths, width, width), {in[0], part_of(in[1], i, 3), part_of(in[2], i, 3)}));
      if (has_rotary && i < 2) projected.back() = reference_of(rotary(lengths, width), {projected.back()});
    }
    if (size.relative) {
      const Doubles table =
          reference_of(linear(distances, width, width), {sinusoids(time, width), in[3], Doubles(width)});
      projected.insert(projected.end(), {table, in[4], in[5]});
    }
    return attention(size).reference(projected);
  };
  return {inputs, run, reference,
          matmul_flops(lengths, 3 * width * width) + (matmul_flops(distances, width * width) * 2 / 3) +
              attention(size).flops};
}

}  // namespace asr::selftest
