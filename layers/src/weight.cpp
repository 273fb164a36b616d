#include "asr/layers/weight.h"

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/memory.h"
#include "asr/kernels/back_end.h"
#include "asr/kernels/fused.h"
#include "asr/kernels/widen.h"

namespace asr {
namespace {

std::size_t index_of_parameter(const Parameters& parameters, const std::string& name) {
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  require(found != parameters.end(), "there is no parameter {}", name);
  return found - parameters.begin();
}

Tensor matrix_in_bf16(Context& ctx, const Tensor& matrix) {
  if (matrix.dtype() == DType::bf16) return matrix;
  if (ctx.device() == Device::cpu()) return kernels::rounded_to_bf16(matrix);
  Tensor rounded = Tensor::empty(ctx, matrix.shape(), DType::bf16);
  kernels::launch_on_gpu(ctx, kernels::Convert{{1, matrix.dim(0)}, matrix.dim(1), matrix, rounded});
  return rounded;
}

}  // namespace

const Weight& WeightAccess::add(Parameters& parameters, std::string name, const Shape& shape,
                                const Initializer& initializer) {
  parameters.add(std::move(name), shape, initializer);
  return *parameters.weights_.back();
}

const Weight& WeightAccess::add_matrix(Parameters& parameters, std::string name, Index inputs,
                                       Index outputs) {
  parameters.add(std::move(name), {outputs, inputs}, parameters.for_weights(inputs, outputs),
                 Parameters::Narrow::int8_or_16_bit);
  return *parameters.weights_.back();
}

const Weight& WeightAccess::add_quantizable(Parameters& parameters, std::string name, const Shape& shape,
                                            const Initializer& initializer) {
  parameters.add(std::move(name), shape, initializer, Parameters::Narrow::int8);
  return *parameters.weights_.back();
}

std::vector<Parameter> WeightAccess::matrices(const Parameters& parameters) {
  std::vector<Parameter> found;
  for (std::size_t i = 0; i < parameters.weights_.size(); ++i) {
    if (parameters.weights_[i]->is_matrix_) found.push_back(parameters.parameters_[i]);
  }
  return found;
}

std::vector<std::string> WeightAccess::linear_weights(const Parameters& parameters) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < parameters.weights_.size(); ++i) {
    if (parameters.weights_[i]->is_of_linear_layer_) names.push_back(parameters.parameters_[i].name);
  }
  return names;
}

void WeightAccess::add_adapter(Parameters& parameters, const std::string& name, Index rank) {
  Weight& weight = *parameters.weights_[index_of_parameter(parameters, name)];
  require(weight.is_of_linear_layer_, "{} is not the weight of a linear layer, so it takes no adapter", name);
  const Index inputs = weight.values().dim(1);
  weight.adapter_.down =
      &add(parameters, name + std::string(lora_down), {rank, inputs}, Initializer::for_fan_in(inputs));
  weight.adapter_.up = &add(parameters, name + std::string(lora_up), {weight.values().dim(0), rank}, {});
}

void WeightAccess::freeze_read_only(Parameters& parameters, const std::string& name) {
  const std::size_t index = index_of_parameter(parameters, name);
  Tensor& value = parameters.parameters_[index].value;
  if (kernels::start_back_end(parameters.ctx_).precision == Precision::bf16)
    parameters.weights_[index]->values_ = value = matrix_in_bf16(parameters.ctx_, value);
  parameters.frozen_.insert(name);
}

void WeightAccess::place_side_by_side(Parameters& parameters, std::size_t count) {
  Context& ctx = parameters.ctx_;
  if (ctx.device() == Device::cpu()) return;
  const std::size_t first = parameters.parameters_.size() - count;
  if (std::count(parameters.is_borrowed_.end() - static_cast<Index>(count), parameters.is_borrowed_.end(),
                 true) > 0)
    return;
  const Shape shape = parameters.parameters_[first].value.shape();
  const Tensor joined = Tensor::empty(ctx, {static_cast<Index>(count), shape.elements()});
  for (Index i = 0; i < joined.dim(0); ++i)
    parameters.move_value(first + i, joined.slice(i, i + 1).reshape(shape));
}

void WeightAccess::keep_prepared(const Parameters& parameters, Users users,
                                 FunctionRef<bool(const std::string&)> wanted) {
  for (std::size_t i = 0; i < parameters.weights_.size(); ++i) {
    if (!wanted(parameters.parameters_[i].name)) continue;
    Weight::Kept& kept = *parameters.weights_[i]->kept_;
    if (users == Users::several_contexts) kept.forms.share_between_contexts();
    kept.is_on = true;
  }
}

void WeightAccess::keep_bf16_copy(Parameters& parameters) {
  if (kernels::activation_type(parameters.ctx_) != DType::bf16) return;
  parameters.make_trainable();
  parameters.bf16_copy_ = Tensor::empty(parameters.ctx_, parameters.values_.shape(), DType::bf16);
  for (std::size_t i = 0; i < parameters.weights_.size(); ++i) {
    const auto& [name, value] = parameters.parameters_[i];
    if (parameters.is_frozen(name)) continue;
    const Index offset = value.data() - parameters.values_.data();
    parameters.weights_[i]->bf16_copy_ = parameters.bf16_copy_.slice(offset, offset + value.elements());
  }
  after_other_change(parameters);
}

bool WeightAccess::bf16_copy_is_current(const Parameters& parameters) {
  if (!parameters.bf16_copy_.defined()) return true;
  const auto agree = [](float value, BFloat16 copy) {
    return std::isnan(value) || BFloat16::from(value).bits == copy.bits;
  };
  return std::ranges::equal(parameters.values_.to_host(parameters.ctx_),
                            parameters.bf16_copy_.to_host<BFloat16>(parameters.ctx_), agree);
}

void WeightAccess::after_optimizer_step(const Parameters& parameters) {
  for (std::size_t i = 0; i < parameters.weights_.size(); ++i) {
    kernels::PreparedForms* const forms = parameters.weights_[i]->prepared();
    if (forms != nullptr && !parameters.is_frozen(parameters.parameters_[i].name)) forms->clear();
  }
}

void WeightAccess::after_other_change(const Parameters& parameters) {
  for (const std::shared_ptr<Weight>& weight : parameters.weights_) weight->kept_->forms.clear();
  if (!parameters.bf16_copy_.defined()) return;
  // every parameter's offset is a multiple of this
  constexpr Index width = Memory::alignment / sizeof(float);
  kernels::launch_on_gpu(
      parameters.ctx_,
      kernels::Convert{
          {1, parameters.values_.elements() / width}, width, parameters.values_, parameters.bf16_copy_});
}

}  // namespace asr
