#include "asr/kernels/optimizer.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "asr/selftest/catalog.h"

namespace asr::selftest {
namespace {

constexpr float scale = 0.5F;
constexpr float rate = 0.125F;
constexpr float decay = 0.25F;
constexpr float beta1 = 0.875F;
constexpr float beta2 = 0.9375F;
constexpr float epsilon = 0x1p-6F;

std::vector<Input> buffers(std::initializer_list<const char*> names, Index count) {
  std::vector<Input> inputs;
  for (const char* name : names) {
    inputs.push_back(random_input(name, {count}));
    inputs.back().differentiable = false;
  }
  return inputs;
}

kernels::Update update_of(const std::vector<Tensor>& in) {
  return {in[0].elements(), in[0].data(), in[1].data(), scale, rate, decay};
}

}  // namespace

Case norm(Index count) {
  return {.inputs = buffers({"x"}, count),
          .run =
              [=](Context& ctx, const std::vector<Tensor>& in) {
                const Tensor result = Tensor::empty(ctx, {1});
                launch(ctx, kernels::Norm{count, in[0].data(), result.data()});
                return std::vector{result};
              },
          .reference =
              [](const std::vector<Doubles>& in) {
                return std::vector<Doubles>{
                    Doubles{std::sqrt(std::inner_product(in[0].begin(), in[0].end(), in[0].begin(), 0.0))}};
              },
          .bytes = 4 * static_cast<double>(count)};
}

Case adamw(Index count) {
  std::vector<Input> inputs = buffers({"weights", "gradients", "mean", "variance"}, count);
  for (float& value : inputs[3].values) value = std::abs(value);
  return {.inputs = std::move(inputs),
          .run =
              [](Context& ctx, const std::vector<Tensor>& in) {
                launch(ctx,
                       kernels::AdamWUpdate{update_of(in), in[2].data(), in[3].data(), beta1, beta2, epsilon,
                                            1 / (1 - (beta1 * beta1)), 1 / (1 - (beta2 * beta2))});
                return in;
              },
          .reference =
              [=](std::vector<Doubles> state) {
                for (Index i = 0; i < count; ++i) {
                  const double gradient = scale * std::exchange(state[1][i], 0);
                  const double mean = state[2][i] = (beta1 * state[2][i]) + ((1 - beta1) * gradient);
                  const double variance = state[3][i] =
                      (beta2 * state[3][i]) + ((1 - beta2) * gradient * gradient);
                  const double step = mean / (1 - std::pow(beta1, 2)) /
                                      (std::sqrt(variance / (1 - std::pow(beta2, 2))) + epsilon);
                  state[0][i] -= rate * (step + (decay * state[0][i]));
                }
                return state;
              },
          .bytes = 4 * 8 * static_cast<double>(count)};
}

Case sgd(Index count) {
  return {.inputs = buffers({"weights", "gradients", "velocity"}, count),
          .run =
              [](Context& ctx, const std::vector<Tensor>& in) {
                launch(ctx, kernels::SgdUpdate{update_of(in), in[2].data(), beta1});
                return in;
              },
          .reference =
              [=](std::vector<Doubles> state) {
                for (Index i = 0; i < count; ++i) {
                  state[2][i] =
                      (beta1 * state[2][i]) + (scale * std::exchange(state[1][i], 0)) + (decay * state[0][i]);
                  state[0][i] -= rate * state[2][i];
                }
                return state;
              },
          .bytes = 4 * 6 * static_cast<double>(count)};
}

}  // namespace asr::selftest
