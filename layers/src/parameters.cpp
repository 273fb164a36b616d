#include "asr/layers/parameters.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/memory.h"
#include "asr/core/random.h"
#include "asr/core/units.h"
#include "asr/kernels/widen.h"
#include "asr/layers/weight.h"

namespace asr {
namespace {

Index aligned_elements(const Parameter& parameter) {
  return round_up<Index>(parameter.value.elements(), Memory::alignment / sizeof(float));
}

}  // namespace

Initializer Initializer::for_fan_in(Index inputs) { return {0, 1 / std::sqrt(static_cast<float>(inputs))}; }

Parameters::Parameters(Context& ctx, std::uint64_t seed, Source source, Initialization initialization)
    : ctx_(ctx), seed_(seed), source_(std::move(source)), initialization_(initialization) {}

Initializer Parameters::for_weights(Index inputs, Index outputs) const {
  if (initialization_ == Initialization::fan_in) return Initializer::for_fan_in(inputs);
  return {0, std::sqrt(6 / static_cast<float>(inputs + outputs))};
}

Initializer Parameters::for_biases(Index inputs) const {
  return initialization_ == Initialization::fan_in ? Initializer::for_fan_in(inputs) : Initializer();
}

const Parameter& Parameters::add(std::string name, const Shape& shape, const Initializer& initializer) {
  return add(std::move(name), shape, initializer, Narrow::none);
}

const Parameter& Parameters::add(std::string name, const Shape& shape, const Initializer& initializer,
                                 Narrow narrow) {
  require(!values_.defined(), "parameter {} comes too late: make every module before the optimiser", name);
  require(std::ranges::find(parameters_, name, &Parameter::name) == end(), "two parameters are named {}",
          name);
  require(shape.elements() > 0, "parameter {} would be empty: its shape is {}", name, shape);

  Tensor value = source_ ? source_(name, shape) : Tensor();
  const bool is_narrow = value.defined() && value.device() == Device::cpu() && size_of(value.dtype()) <= 2;
  const bool stays_narrow = is_narrow && ctx_.device() == Device::cpu() &&
                            narrow >= (value.dtype() == DType::int8 ? Narrow::int8 : Narrow::int8_or_16_bit);
  if (is_narrow && !stays_narrow) value = kernels::widened(value, ctx_.threads());
  const bool is_borrowed = value.defined() && value.device() == ctx_.device();
  if (!value.defined()) {
    value = Tensor::empty(ctx_, shape);  // allocated first, so that the pool rejects an absurd size
    Random random = Random(seed_).fork("parameters").fork(name);
    std::vector<float> values(shape.elements());
    for (float& element : values) element = initializer.centre + (initializer.spread * random.uniform(-1, 1));
    for (Index i = 0; initializer.shift && i < std::ssize(values); ++i) values[i] += initializer.shift(i);
    value.upload(ctx_, values.data(), value.bytes());
  } else if (value.device() != ctx_.device()) {
    const Tensor stored = std::exchange(value, Tensor::empty(ctx_, value.shape()));
    value.copy_from(ctx_, stored);
  }
  require_tensor(ctx_, "parameters", name, value, shape, stays_narrow ? value.dtype() : DType::f32);
  weights_.push_back(std::make_shared<Weight>(value));
  weights_.back()->kept_ = std::make_shared<Weight::Kept>();
  weights_.back()->is_matrix_ = narrow != Narrow::none;
  weights_.back()->is_of_linear_layer_ = narrow == Narrow::int8_or_16_bit;
  is_borrowed_.push_back(is_borrowed);
  return parameters_.emplace_back(Parameter{std::move(name), std::move(value)});
}

void Parameters::move_value(std::size_t index, Tensor place) {
  place.copy_from(ctx_, kernels::widened(parameters_[index].value));
  weights_[index]->kept_->forms.clear();
  weights_[index]->values_ = parameters_[index].value = std::move(place);
  is_borrowed_[index] = false;
}

Index Parameters::elements() const {
  Index total = 0;
  for (const Parameter& parameter : parameters_) total += parameter.value.elements();
  return total;
}

void Parameters::freeze(const std::string& name) {
  require(!values_.defined(), "parameter {} is frozen too late: do that before the optimiser is made", name);
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  require(found != parameters_.end(), "there is no parameter {} to freeze", name);
  // Copies a borrowed tensor, since others may share it and restoring a checkpoint writes to it.
  const std::size_t index = found - parameters_.begin();
  if (is_borrowed_[index]) move_value(index, Tensor::empty(ctx_, found->value.shape()));
  frozen_.insert(name);
}

void Parameters::make_trainable() {
  if (values_.defined()) return;
  Index total = 0;
  for (const Parameter& parameter : parameters_)
    total += frozen_.contains(parameter.name) ? 0 : aligned_elements(parameter);
  gradients_ = Tensor::zeros(ctx_, {total});
  values_ = Tensor::zeros(ctx_, {total});

  Index offset = 0;
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    const Parameter& parameter = parameters_[i];
    if (frozen_.contains(parameter.name)) continue;
    const Index end = offset + parameter.value.elements();
    Tensor moved = values_.slice(offset, end).reshape(parameter.value.shape());
    moved.track(gradients_.slice(offset, end));
    move_value(i, std::move(moved));
    offset += aligned_elements(parameter);
  }
}

}  // namespace asr
