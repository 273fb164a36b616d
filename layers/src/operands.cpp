#include "operands.h"

#include "asr/core/check.h"
#include "asr/core/tape_access.h"
#include "asr/kernels/fused.h"
#include "asr/kernels/int8_attention.h"

namespace asr {
namespace {

struct DeferredSums final : DeferredWork {
  void finish(Context& ctx) override {
    if (!sums.empty()) kernels::launch_on_gpu(ctx, kernels::TotalSums{sums});
    sums.clear();
  }

  kernels::PendingSums sums;
};

}  // namespace

void require_activations(const Context& ctx, std::string_view op, const Sequence& x) {
  require_sequence(ctx, op, x, on_gpu(ctx) && x.values.dtype() == DType::bf16 ? DType::bf16 : DType::f32);
}

DType type_for(Context& ctx, OutputType output_type) {
  return output_type == OutputType::matmul_input ? kernels::activation_type(ctx) : DType::f32;
}

Tensor as_operand(Context& ctx, const Sequence& x) {
  const DType type = kernels::activation_type(ctx);
  if (x.values.dtype() == type) return x.values;
  Tensor rounded = Tensor::empty(ctx, x.values.shape(), type);
  kernels::launch_on_gpu(ctx, kernels::Convert{kernels::frames_of(x), x.width(), x.values, rounded});
  return rounded;
}

void require_matrix(const Context& ctx, std::string_view op, const Weight& weight, const Shape& shape) {
  const Tensor& values = weight.values();
  if (values.dtype() == DType::bf16 || (!on_gpu(ctx) && values.dtype() == DType::f16)) {
    require_tensor(ctx, op, "the weight", values, shape, values.dtype());
  } else {
    require_quantizable(ctx, op, "the weight", values, shape);
  }
}

void require_quantizable(const Context& ctx, std::string_view op, std::string_view name, const Tensor& weight,
                         const Shape& shape) {
  const bool is_int8 = !on_gpu(ctx) && ctx.tape() == nullptr && weight.dtype() == DType::int8;
  require_tensor(ctx, op, name, weight, shape, is_int8 ? DType::int8 : DType::f32);
}

// Dropout does nothing here, since int8 is only for inference.
std::optional<kernels::FusedActivation> as_fused_activation(const Weight& weight,
                                                            const PointwiseSteps& steps) {
  if (!weight.is_int8() || steps.residual != nullptr || steps.scale != 1) return std::nullopt;
  return kernels::FusedActivation{steps.activation, steps.ceiling};
}

std::vector<Tensor> project_in_int8(Context& ctx, const Sequence& x, std::span<const Weight> weights,
                                    std::span<const Tensor> biases, bool by_head) {
  std::vector<Tensor> outputs;
  std::vector<kernels::Int8Projections::Projection> projections;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    require_tensor(ctx, "attention", "a weight", weights[i].values(), {x.width(), x.width()}, DType::int8);
    outputs.push_back(Tensor::empty(ctx, x.values.shape()));
    projections.push_back({weights[i].values().raw(), biases[i].data(), outputs[i].data()});
  }
  launch_on_cpu(
      ctx, kernels::Int8Projections{kernels::frames_of(x), x.width(), x.values.data(), projections, by_head});
  return outputs;
}

bool are_one_matrix(const std::array<Weight, 3>& weights) {
  const auto is_plain = [](const Weight& each) {
    return each.values().dtype() == DType::f32 && !each.adapter();
  };
  if (!std::ranges::all_of(weights, is_plain)) return false;
  const Tensor& first = weights[0].values();
  for (Index i = 1; i < 3; ++i) {
    const Tensor& own = weights[i].values();
    if (own.data() != first.data() + (i * first.elements()) || !own.gradient() != !first.gradient())
      return false;
  }
  return true;
}

kernels::OutputView gradient_output(Context& ctx, const Gradient& gradient) {
  if (!gradient) return {};
  const Tensor claimed = on_gpu(ctx) ? TapeAccess::claim(ctx, gradient) : Tensor();
  return claimed.defined() ? kernels::OutputView(claimed) : kernels::OutputView(gradient.tensor(ctx), true);
}

kernels::PendingSums* pending_sums(Context& ctx, Tape& tape) {
  return on_gpu(ctx) ? &TapeAccess::deferred<DeferredSums>(tape).sums : nullptr;
}

}  // namespace asr
