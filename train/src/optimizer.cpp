#include "asr/train/optimizer.h"

#include <cmath>

#include "asr/kernels/optimizer.h"
#include "asr/layers/weight.h"

namespace asr {

Optimizer::Optimizer(Context& ctx, Parameters& parameters, const OptimizerOptions& options)
    : ctx_(&ctx), parameters_(&parameters), options_(options) {
  parameters.make_trainable();
  const bool adam = options.kind == OptimizerOptions::Kind::adamw;
  for (const char* name : adam ? std::vector{"mean", "variance"} : std::vector{"velocity"}) {
    moments_.push_back({name, Tensor::zeros(ctx, parameters.flat_values().shape())});
  }
}

Tensor Optimizer::gradient_norm() const {
  const Tensor& gradients = parameters_->flat_gradients();
  Tensor norm = Tensor::empty(*ctx_, {1});
  launch(*ctx_, kernels::Norm{gradients.elements(), gradients.data(), norm.data()});
  return norm;
}

bool Optimizer::step(double rate) { return step(rate, gradient_norm().to_host(*ctx_)[0]); }

bool Optimizer::step(double rate, double norm) {
  const Tensor& gradients = parameters_->flat_gradients();
  if (!std::isfinite(norm)) {
    discard_gradients();
    return false;
  }

  const auto narrow = [](double value) { return static_cast<float>(value); };
  const kernels::Update update{
      .count = gradients.elements(),
      .weights = parameters_->flat_values().data(),
      .gradients = gradients.data(),
      .gradient_scale = options_.clip > 0 && norm > options_.clip ? narrow(options_.clip / norm) : 1,
      .rate = narrow(rate),
      .weight_decay = narrow(options_.weight_decay),
      .bf16_copy = WeightAccess::bf16_copy(*parameters_).raw()};
  ++steps_;
  WeightAccess::after_optimizer_step(*parameters_);
  if (options_.kind == OptimizerOptions::Kind::sgd) {
    launch(*ctx_, kernels::SgdUpdate{update, moments_[0].value.data(), narrow(options_.momentum)});
    return true;
  }
  // The bias correction uses the betas as rounded to f32, because the kernel decays the moments by those.
  const auto correction = [&](float beta) { return narrow(1 / (1 - std::pow(double{beta}, steps_))); };
  const float beta1 = narrow(options_.beta1);
  const float beta2 = narrow(options_.beta2);
  const double epsilon = options_.epsilon * (options_.tensorflow_epsilon ? std::sqrt(correction(beta2)) : 1);
  launch(*ctx_, kernels::AdamWUpdate{update, moments_[0].value.data(), moments_[1].value.data(), beta1, beta2,
                                     narrow(epsilon), correction(beta1), correction(beta2)});
  return true;
}

void Optimizer::discard_gradients() { parameters_->flat_gradients().zero(*ctx_); }

std::vector<Parameter> Optimizer::moments() const {
  std::vector<Parameter> views;
  for (const Parameter& moment : moments_) {
    for (const auto& [name, value] : *parameters_) {
      if (parameters_->is_frozen(name)) continue;
      const Index offset = value.data() - parameters_->flat_values().data();
      views.push_back({moment.name + "/" + name,
                       moment.value.slice(offset, offset + value.elements()).reshape(value.shape())});
    }
  }
  return views;
}

}  // namespace asr
