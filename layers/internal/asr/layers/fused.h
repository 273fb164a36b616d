#pragma once

// The ops that networks are built from. On a GPU each makes as few passes over memory as it can, and between
// them activations may be bf16; the CPU composes each from the public ops, in f32. Residual streams are
// always f32.
//
// The biases, scales and shifts that they take must be parameters, not results of other ops: their gradients
// are complete only at the end of the backward pass, or at an action of `Tape::when_complete`.

#include <array>
#include <string_view>

#include "asr/kernels/pointwise.h"
#include "asr/layers/attention.h"
#include "asr/layers/convolution.h"
#include "asr/layers/normalization.h"
#include "asr/layers/weight.h"

namespace asr {

/// The output of a linear layer or a convolution. On a GPU it is unfinished: adding its bias and masking its
/// padding are fused into the next kernel.
struct Branch {
  Branch(Sequence finished) : values(std::move(finished)) {}
  Branch(Sequence unfinished, Tensor pending_bias)
      : values(std::move(unfinished)), bias(std::move(pending_bias)), is_finished(false) {}

  Sequence values;
  Tensor bias;  ///< Repeated along a frame; or undefined.
  bool is_finished = true;
};

enum class OutputType : std::uint8_t {
  f32,
  matmul_input,  ///< Only a linear layer, a convolution or attention will read it, so it may be bf16.
};

struct PointwiseSteps {
  kernels::Activation activation = kernels::Activation::none;
  float dropout = 0;
  std::string_view layer;  ///< Keys the dropout mask.
  const Sequence* residual = nullptr;
  float ceiling = kernels::usual_ceiling;
  float scale = 1;
  OutputType output_type = OutputType::f32;
};

/// residual + scale * dropout(activation(x)), in one pass over memory each way. Errors name `op`.
Sequence fused_pointwise(Context& ctx, std::string_view op, const Branch& x, const PointwiseSteps& steps);

struct NormWeights {
  Tensor scale;
  Tensor shift;
  float epsilon = 1e-5F;
  Index groups = 0;  ///< Of a group norm.
};

struct NormSteps {
  PointwiseSteps before;  ///< With no activation.
  PointwiseSteps after;
  bool wants_sum = false;
  bool wants_operand = false;
};

struct Normalized {
  Sequence output;   ///< after(layer_norm(sum))
  Sequence sum;      ///< before(x), if it is wanted.
  Sequence operand;  ///< The output again, as an operand, if that is wanted.
};

Normalized fused_layer_norm(Context& ctx, Branch x, const NormWeights& norm, const NormSteps& steps);

Branch linear_branch(Context& ctx, const Sequence& x, const Weight& weight, const Tensor& bias);
/// A finished f32 result.
Sequence linear_in_f32(Context& ctx, const Sequence& x, const Weight& weight, const Tensor& bias = {});

struct ConvolutionWeights {
  Weight weight;
  Tensor bias;  ///< Or undefined.
  ConvolutionOptions options;
  bool is_parameter = true;  ///< False if the weight is another op's result.
};

Branch convolution_branch(Context& ctx, const Sequence& x, const ConvolutionWeights& convolution);
/// The convolution, then a group norm unless that is null, then the steps.
Sequence convolution_layer(Context& ctx, const Sequence& x, const ConvolutionWeights& convolution,
                           const NormWeights* norm, const PointwiseSteps& steps);
/// The convolution of glu(x).
Branch gated_convolution(Context& ctx, const Branch& x, const ConvolutionWeights& convolution);

/// Those of the queries, the keys and the values.
struct AttentionWeights {
  std::array<Weight, 3> weights;
  std::array<Tensor, 3> biases;
};

/// The heads' results, as an operand. `layer` keys the dropout mask.
Sequence self_attention(Context& ctx, const Sequence& x, const AttentionWeights& projections,
                        const AttentionOptions& options, std::string_view layer);

/// Gives the fused ops the private weights of the public modules.
struct ModuleAccess {
  static NormWeights weights_of(const LayerNorm& norm);
  static NormWeights weights_of(const GroupNorm& norm);
  static ConvolutionWeights weights_of(Context& ctx, const Convolution& convolution);
  /// The weight, [outputs, inputs], and the bias.
  static std::array<Tensor, 2> weights_of(const Linear& linear);
  static Branch branch(Context& ctx, const Linear& linear, const Sequence& x);
  static Branch branch(Context& ctx, const SelfAttention& attention, const Sequence& x);
};

}  // namespace asr
