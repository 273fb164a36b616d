#pragma once

// Kernels that do the work of several others in one pass over a GPU's memory. The CPU runs those others
// instead; layers/fused.h chooses. Every array must start on a multiple of 16 bytes.

#include <array>

#include "asr/kernels/attention.h"
#include "asr/kernels/convolution.h"

namespace asr::kernels {

/// sum = before(x), and y = after(layer_norm(sum)). `before` has no activation, and `after` no bias.
struct FusedNorm {
  /// A thread holds eight of a frame's values.
  static constexpr bool suits(Index width) { return width % 8 == 0 && width <= 2048; }

  Pointwise before;
  Pointwise after;
  float epsilon;
  const float* scale;
  const float* shift;
};

struct FusedNormForward {
  FusedNorm op;
  InputView x;
  const float* residual_before;  // or null, as is the next
  const float* residual_after;
  float* sum;  // or null
  OutputView y;
  OutputView rounded_y;  // a bf16 copy, or null
  float* moments;        // [batch, time, 2]: the mean and the inverse deviation
};

struct FusedNormBackward {
  FusedNorm op;
  InputView x;  // read only if the sum is null; it is then x plus the bias
  const float* sum;
  const float* moments;
  InputView dy;
  const float* dsum;  // or null
  // In the order in which they are written, since they may be one buffer.
  OutputView dresidual_after;
  OutputView dresidual_before;
  OutputView dx;
  float* dbias;
  float* dscale;
  float* dshift;
  PendingSums* pending;
};

/// A convolution of one input channel with few taps, as a first layer has, then an activation. Its input gets
/// no gradient.
struct FirstConvolution {
  static constexpr Index max_taps = 12;
  static constexpr bool suits(Index taps, Index outputs) { return taps <= max_taps && outputs % 4 == 0; }

  ConvolutionShape shape;
  Activation function;
  float ceiling;
  const float* x;
  const float* weight;
  const float* bias;  // or null
};

/// With a scale, each channel is normalised over the utterance before the activation. That has no backward
/// kernel.
struct FirstConvolutionForward {
  FirstConvolution op;
  const float* scale;
  const float* shift;
  float epsilon;
  OutputView y;
};

struct FirstConvolutionBackward {
  FirstConvolution op;
  InputView dy;
  float* dweight;
  float* dbias;
  PendingSums* pending;
};

/// A depthwise convolution in time, of stride 1, on glu(x + x_bias) if it is gated and otherwise on x.
struct Depthwise {
  static constexpr Index max_taps = 32;
  static constexpr bool suits(const ConvolutionShape& shape) {
    return shape.groups == shape.input_channels && shape.groups == shape.output_channels &&
           shape.groups % 8 == 0 && shape.input_bands == 1 && shape.output_bands == 1 &&
           shape.band.kernel == 1 && shape.band.pad_before == 0 && shape.time.stride == 1 &&
           shape.time.kernel <= max_taps;
  }

  ConvolutionShape shape;
  bool gated;
  InputView x;
  const float* x_bias;  // [2 * channels], or null
  const float* weight;
};

struct DepthwiseForward {
  Depthwise op;
  const float* bias;  // or null
  OutputView y;
};

struct DepthwiseBackward {
  Depthwise op;
  InputView dy;
  OutputView dx;
  float* dx_bias;
  float* dweight;
  PendingSums* pending;
};

/// Self-attention on tensor cores, from the result of one matrix multiplication for the queries, keys and
/// values. One pass adds their biases, rotates, centres the keys, and only then rounds to bf16.
struct SelfAttention {
  static constexpr bool suits(Index head_size) { return head_size % 2 == 0 && head_size <= 128; }
  /// The elements from one head to the next in `packed`.
  static constexpr Index head_stride(Index head_size) { return (head_size + 7) / 8 * 8; }

  Attention op;
  const float* cos_sin;  // as for Rotate; null for no rotary positions
  void* packed;          // bf16 [batch, time, 3, heads, head_stride]
  void* y;               // bf16 [batch, time, heads, head_size]
  float* log_sums;
};

struct SelfAttentionForward {
  SelfAttention attention;
  const float* qkv;  // [batch, time, 3, heads, head_size]
  std::array<const float*, 3> biases;
};

struct SelfAttentionBackward {
  SelfAttention attention;
  InputView dy;
  void* dqkv;  // bf16; stored, not added to
  std::array<float*, 3> dbiases;
  PendingSums* pending;
};

/// y = x in another type.
struct Convert {
  Frames frames;
  Index width;
  InputView x;
  OutputView y;
};

/// How a context's activations are stored between the ops of a layer: bf16 on a GPU that multiplies in it.
DType activation_type(Context& ctx);
/// Whether the context can run SelfAttention.
bool attends_on_tensor_cores(Context& ctx);

void run(cuda::Gpu& gpu, const FusedNormForward& args);
void run(cuda::Gpu& gpu, const FusedNormBackward& args);
void run(cuda::Gpu& gpu, const FirstConvolutionForward& args);
void run(cuda::Gpu& gpu, const FirstConvolutionBackward& args);
void run(cuda::Gpu& gpu, const DepthwiseForward& args);
void run(cuda::Gpu& gpu, const DepthwiseBackward& args);
void run(cuda::Gpu& gpu, const SelfAttentionForward& args);
void run(cuda::Gpu& gpu, const SelfAttentionBackward& args);
void run(cuda::Gpu& gpu, const Convert& args);

}  // namespace asr::kernels
