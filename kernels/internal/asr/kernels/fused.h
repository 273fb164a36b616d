#pragma once

// Fused GPU kernels, which do the work of several ops in one pass over memory. The CPU mostly runs the
// separate ops instead; layers/fused.h chooses between them. On a GPU, every array must be 16-byte aligned.

#include <array>

#include "asr/kernels/attention.h"
#include "asr/kernels/convolution.h"

namespace asr::kernels {

/// A layer norm fused with the pointwise steps around it: sum = before(x), and y = after(layer_norm(sum)).
/// `before` has no activation, and `after` has no bias.
struct FusedNorm {
  /// Whether the kernel supports this width. Each thread holds eight of a frame's values.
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
  const float* residual_before;  // either residual may be null
  const float* residual_after;
  float* sum;  // receives before(x); null if that is not needed
  OutputView y;
  OutputView rounded_y;  // a bf16 copy of y; null if that is not needed
  float* moments;        // [batch, time, 2]: each frame's mean and inverse standard deviation
};

struct FusedNormBackward {
  FusedNorm op;
  InputView x;  // read only if `sum` is null, in which case the sum is x plus the bias
  const float* sum;
  const float* moments;
  InputView dy;
  const float* dsum;  // null if the sum has no gradient
  // These three gradients are written in this order, which matters because they may share a buffer.
  OutputView dresidual_after;
  OutputView dresidual_before;
  OutputView dx;
  float* dbias;
  float* dscale;
  float* dshift;
  PendingSums* pending;
};

/// A network's first convolution (one input channel, a small kernel), fused with its activation. Its input
/// gets no gradient.
struct FirstConvolution {
  static constexpr Index max_taps = 12;
  static constexpr bool suits(Index taps, Index outputs) { return taps <= max_taps && outputs % 4 == 0; }

  ConvolutionShape shape;
  Activation function;
  float ceiling;
  const float* x;
  const float* weight;
  const float* bias;  // null if there is no bias
};

/// If `scale` is not null, each channel is normalised over the utterance before the activation, as by
/// wav2vec2's group norm. That variant has no backward kernel.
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

/// A depthwise convolution over time, with stride 1. Its input is glu(x + x_bias) if `gated`, as in the
/// Conformer, and otherwise x.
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
  const float* x_bias;  // [2 * channels]; null if x needs no bias
  const float* weight;
};

struct DepthwiseForward {
  Depthwise op;
  const float* bias;  // null if there is no bias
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

/// Self-attention on tensor cores, from the output of one combined QKV projection. One pass adds the
/// projection's biases, applies RoPE, subtracts the first key from the others, and only then rounds to bf16.
struct SelfAttention {
  static constexpr bool suits(Index head_size) { return head_size % 2 == 0 && head_size <= 128; }
  /// The number of elements from one head to the next in `packed`.
  static constexpr Index head_stride(Index head_size) { return (head_size + 7) / 8 * 8; }

  Attention op;
  const float* cos_sin;    // the RoPE table, as in `Rotate`; null if RoPE is not used
  void* packed;            // bf16 [batch, time, 3, heads, head_stride]
  void* position_queries;  // bf16 [batch, time, heads, head_stride]; null without relative positions
  void* y;                 // bf16 [batch, time, heads, head_size]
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
  void* dqkv;  // the bf16 gradient of qkv; overwritten, not accumulated
  std::array<float*, 3> dbiases;
  RelativeGradients drelative;
  PendingSums* pending;
};

/// Copies x to y, converting between f32 and bf16.
struct Convert {
  Frames frames;
  Index width;
  InputView x;
  OutputView y;
};

/// The type of the activations between the ops of a layer: bf16 on a GPU that uses bf16 mixed precision, and
/// otherwise f32.
DType activation_type(Context& ctx);
/// Whether the context's device can run the fused SelfAttention kernels.
bool attends_on_tensor_cores(Context& ctx);

/// On the CPU, `before` may only scale and add a residual, and `after` must do nothing.
void run(cpu::Team& team, const FusedNormForward& args);
void run(cpu::Team& team, const FirstConvolutionForward& args);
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
