#include "asr/selftest/case.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "asr/core/random.h"
#include "asr/core/tape.h"
#include "asr/kernels/back_end.h"

namespace asr::selftest {
namespace {

// Gradient buffers are prefilled with this value, to check that backward kernels accumulate.
constexpr float earlier_gradient = 0x1p-10F;

template <class T>
double root_mean_square(const std::vector<T>& values) {
  double squares = 0;
  double count = 0;
  for (const double value : values) {
    if (!(std::abs(value) < unchecked)) continue;
    squares += value * value;
    ++count;
  }
  return count > 0 ? std::sqrt(squares / count) : 0;
}

std::string compare(const std::vector<float>& actual, const Doubles& expected, double tolerance) {
  if (actual.size() != expected.size())
    return fmt::format("{} elements, not {}", actual.size(), expected.size());
  const double typical = root_mean_square(expected);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (expected[i] == unchecked) continue;
    if (!(std::abs(actual[i] - expected[i]) <= tolerance * (typical + std::abs(expected[i])))) {
      return fmt::format("element {} is {}, not {}", i, actual[i], expected[i]);
    }
  }
  return {};
}

double tolerance_of(Context& ctx, const Case& of) {
  const Precision precision =
      of.flops > 0 && !of.always_f32 ? kernels::start_back_end(ctx).precision : Precision::f32;
  if (of.f32_on_cpu && (ctx.device() == Device::cpu() || precision != Precision::bf16)) return 5e-5;
  if (precision == Precision::tf32) return 4e-3;
  if (precision != Precision::bf16) return 5e-5;
  return ctx.device() == Device::cpu() ? 3e-2 : 5e-2;  // looser on a GPU, where cuDNN rounds its outputs too
}

class Check {
 public:
  Check(Context& ctx, const Case& of) : case_(of), tolerance_(tolerance_of(ctx, of)) {
    for (const Input& input : of.inputs) inputs_.emplace_back(input.values.begin(), input.values.end());
    expected_ = of.reference(inputs_);
  }

  // Runs the forward and backward passes, with a random weighted sum of the outputs as the loss.
  std::string run(Context& ctx, bool has_buffers = true) {
    std::vector<Tensor> tensors = upload_inputs(ctx, case_);
    Tape tape(ctx);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (!case_.inputs[i].differentiable) continue;
      tensors[i].track(has_buffers ? Tensor::from_host(ctx, tensors[i].shape(),
                                                       std::vector(inputs_[i].size(), earlier_gradient))
                                   : Tensor());
    }
    const std::vector<Tensor> outputs = case_.run(ctx, tensors);
    if (outputs.size() != expected_.size()) return "the reference has another number of outputs";
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const std::string fault = compare(outputs[i].to_host(ctx), expected_[i], tolerance_);
      if (!fault.empty()) return fmt::format("output {}: {}", i, fault);
      std::vector<float>& weights = weights_.emplace_back();
      for (const double value : expected_[i])
        weights.push_back(value == unchecked ? 0 : random_.uniform(-1, 1));
      if (outputs[i].gradient())
        outputs[i].gradient().tensor(ctx).upload(ctx, weights.data(), outputs[i].bytes());
    }
    tape.backward();
    for (const Tensor& tensor : tensors) {
      gradients_.push_back(tensor.gradient() ? tensor.gradient().tensor(ctx).to_host(ctx)
                                             : std::vector<float>());
      for (float& element : gradients_.back()) element -= has_buffers ? earlier_gradient : 0;
    }
    return {};
  }

  // Checks one input's gradient by finite differences along a random direction. With unit variance, an error
  // e in the gradient changes the directional derivative by about |e|.
  std::string probe(std::size_t input) {
    const double step = 1e-8 * std::max(root_mean_square(inputs_[input]), 1e-2);
    const Doubles original = inputs_[input];
    double claimed = 0;
    for (std::size_t i = 0; i < original.size(); ++i) {
      const double direction = std::numbers::sqrt3 * random_.uniform(-1, 1);
      inputs_[input][i] += step * direction;
      claimed += gradients_[input][i] * direction;
    }
    const std::vector<Doubles> moved = case_.reference(inputs_);
    inputs_[input] = original;

    double slope = 0;
    for (std::size_t output = 0; output < moved.size(); ++output) {
      for (std::size_t i = 0; i < moved[output].size(); ++i) {
        slope += weights_[output][i] * (moved[output][i] - expected_[output][i]) / step;
      }
    }
    const double norm = root_mean_square(gradients_[input]) * std::sqrt(static_cast<double>(original.size()));
    if (std::abs(claimed - slope) <= (2 * tolerance_ * norm) + 1e-5) return {};
    return fmt::format("the gradient of {} (norm {}) gives the slope {}, not {}", case_.inputs[input].name,
                       norm, claimed, slope);
  }

  // Compares the gradients of two copies of this check, after both have run.
  std::string compare_gradients(const Check& other, std::string_view between) const {
    for (std::size_t i = 0; i < gradients_.size(); ++i) {
      const Doubles theirs(other.gradients_[i].begin(), other.gradients_[i].end());
      const std::string fault = compare(gradients_[i], theirs, 4 * tolerance_);
      if (!fault.empty())
        return fmt::format("the gradient of {} differs between {}: {}", case_.inputs[i].name, between, fault);
    }
    return {};
  }

 private:
  const Case& case_;
  double tolerance_;
  Random random_{1};
  std::vector<Doubles> inputs_;
  std::vector<Doubles> expected_;
  std::vector<std::vector<float>> weights_;
  std::vector<std::vector<float>> gradients_;
};

}  // namespace

Input random_input(const std::string& name, const Shape& shape, float spread) {
  Random random = Random(0).fork(name);
  Input input{name, shape, std::vector<float>(shape.elements())};
  for (float& value : input.values) value = random.uniform(-spread, spread);
  return input;
}

Input random_sequence(const std::string& name, const Frames& lengths, Index width, float spread) {
  const Index time = std::ranges::max(lengths);
  Input input = random_input(name, {std::ssize(lengths), time, width}, spread);
  for (Index row = 0; row < std::ssize(lengths); ++row) {
    const auto first = input.values.begin() + (row * time * width);
    std::fill(first + (lengths[row] * width), first + (time * width), std::nanf(""));
  }
  return input;
}

std::vector<Tensor> upload_inputs(Context& ctx, const Case& of) {
  std::vector<Tensor> tensors;
  tensors.reserve(of.inputs.size());
  for (const Input& input : of.inputs) tensors.push_back(Tensor::from_host(ctx, input.shape, input.values));
  return tensors;
}

std::string check(Context& ctx, const Case& of, int probes, Context* peer) {
  Check state(ctx, of);
  std::optional<Check> on_peer = peer != nullptr ? std::optional(state) : std::nullopt;
  std::optional<Check> storing = ctx.device() != Device::cpu() ? std::optional(state) : std::nullopt;
  std::string fault = state.run(ctx);
  if (fault.empty() && on_peer) fault = on_peer->run(*peer);
  if (fault.empty() && on_peer) fault = state.compare_gradients(*on_peer, "devices");
  if (fault.empty() && storing) fault = storing->run(ctx, false);
  if (fault.empty() && storing) fault = storing->compare_gradients(state, "storing and adding");
  for (std::size_t input = 0; input < of.inputs.size(); ++input) {
    for (int probe = 0; fault.empty() && of.inputs[input].differentiable && probe < probes; ++probe) {
      fault = state.probe(input);
    }
  }
  return fault;
}

}  // namespace asr::selftest
