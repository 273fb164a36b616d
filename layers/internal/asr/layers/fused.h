#pragma once

// The fused ops that networks are built from. On a GPU each makes as few passes over memory as it can, and
// the activations between them may be bf16 (mixed precision). The CPU works in f32, and fuses only
// what needs no gradient. Residual streams are always f32.
//
// The biases, scales and shifts that they take must be parameters, not results of other ops: their gradients
// are complete only at the end of the backward pass, or when a `Tape::when_complete` callback runs.

#include <array>
#include <optional>
#include <string_view>

#include "asr/kernels/pointwise.h"
#include "asr/layers/attention.h"
#include "asr/layers/convolution.h"
#include "asr/layers/normalization.h"
#include "asr/layers/weight.h"

namespace asr {

/// The output of a linear layer or a convolution. On a GPU it is left unfinished: adding its bias and masking
/// its padding are fused into the next kernel.
struct Branch {
  Branch(Sequence finished) : values(std::move(finished)) {}
  Branch(Sequence unfinished, Tensor pending_bias)
      : values(std::move(unfinished)), bias(std::move(pending_bias)), is_finished(false) {}

  Sequence values;
  Tensor bias;  ///< The bias still to be added, repeated across each frame. Undefined if there is none.
  bool is_finished = true;
};

enum class OutputType : std::uint8_t {
  f32,
  matmul_input,  ///< Only matrix multiplications will read the output, so it may be bf16.
};

struct PointwiseSteps {
  kernels::Activation activation = kernels::Activation::none;
  float dropout = 0;
  std::string_view layer;  ///< The layer's name, which seeds the dropout mask.
  const Sequence* residual = nullptr;
  float ceiling = kernels::usual_ceiling;
  float scale = 1;
  OutputType output_type = OutputType::f32;
};

/// Computes residual + scale * dropout(activation(x)), in one pass over memory forward and one backward. `op`
/// is the name for error messages.
Sequence fused_pointwise(Context& ctx, std::string_view op, const Branch& x, const PointwiseSteps& steps);

struct NormWeights {
  Tensor scale;
  Tensor shift;
  float epsilon = 1e-5F;
  Index groups = 0;  ///< The number of groups, for a group norm.
};

struct NormSteps {
  PointwiseSteps before;  ///< The steps before the norm, which must not include an activation.
  PointwiseSteps after;
  bool wants_sum = false;
  bool wants_operand = false;
};

struct Normalized {
  Sequence output;   ///< after(layer_norm(sum))
  Sequence sum;      ///< before(x). Set only if `wants_sum`.
  Sequence operand;  ///< A copy of the output in the matmul input type. Set only if `wants_operand`.
};

Normalized fused_layer_norm(Context& ctx, Branch x, const NormWeights& norm, const NormSteps& steps);

/// x in the matmul input type, for inference, where several layers multiply it.
Sequence as_matmul_input(Context& ctx, const Sequence& x);

Branch linear_branch(Context& ctx, const Sequence& x, const Weight& weight, const Tensor& bias);
/// A linear layer whose output is f32, with the bias already added.
Sequence linear_in_f32(Context& ctx, const Sequence& x, const Weight& weight, const Tensor& bias = {});

struct ConvolutionWeights {
  Weight weight;
  Tensor bias;  ///< Undefined if the convolution has no bias.
  ConvolutionOptions options;
  bool is_parameter = true;  ///< False if the weight is another op's result.
};

Branch convolution_branch(Context& ctx, const Sequence& x, const ConvolutionWeights& convolution);
/// A convolution, then a group norm unless `norm` is null, then the pointwise steps.
Sequence convolution_layer(Context& ctx, const Sequence& x, const ConvolutionWeights& convolution,
                           const NormWeights* norm, const PointwiseSteps& steps);
/// A convolution whose input is the gated linear unit of x, as in the Conformer's convolution module.
Branch gated_convolution(Context& ctx, const Branch& x, const ConvolutionWeights& convolution);

/// The parameters of Transformer-XL's relative positions.
struct RelativeWeights {
  Weight projection;     ///< [width, width], applied to the sinusoidal encoding of each distance
  Tensor content_bias;   ///< [heads, head size]
  Tensor position_bias;  ///< [heads, head size]
};

/// The query, key and value projections, in that order.
struct AttentionWeights {
  std::array<Weight, 3> weights;
  std::array<Tensor, 3> biases;  ///< Undefined if the projections have no biases.
  std::optional<RelativeWeights> relative;
};

/// Self-attention up to its output projection: the concatenated heads, in the matmul input type. `layer`
/// seeds the dropout mask.
Sequence self_attention(Context& ctx, const Sequence& x, const AttentionWeights& projections,
                        const AttentionOptions& options, std::string_view layer);

/// Gives the fused ops the private weights of the public modules.
struct ModuleAccess {
  static NormWeights weights_of(const LayerNorm& norm);
  static NormWeights weights_of(const GroupNorm& norm);
  static ConvolutionWeights weights_of(Context& ctx, const Convolution& convolution);
  /// The weight, [outputs, inputs], and the bias.
  static std::array<Tensor, 2> weights_of(const Linear& linear);
  static AttentionWeights weights_of(const SelfAttention& attention);
  static const Linear& output_of(const SelfAttention& attention);
  static Branch branch(Context& ctx, const Linear& linear, const Sequence& x);
  /// The linear layer, and then the steps.
  static Sequence activated(Context& ctx, const Linear& linear, const Sequence& x,
                            const PointwiseSteps& steps);
  static Branch branch(Context& ctx, const SelfAttention& attention, const Sequence& x);
};

}  // namespace asr
