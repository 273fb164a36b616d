#pragma once

// A case describes one call of one kernel. It drives the check against a reference, the gradient check and
// the benchmark.

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "asr/core/sequence.h"

namespace asr::cases {

using Doubles = std::vector<double>;
using Frames = std::vector<std::int32_t>;

/// What a reference writes where it would take too long to compute.
constexpr double unchecked = std::numeric_limits<double>::max();

struct Input {
  std::string name;
  Shape shape;
  std::vector<float> values;
  bool differentiable = true;
};

struct Case {
  std::vector<Input> inputs;
  std::function<std::vector<Tensor>(Context&, const std::vector<Tensor>&)> run;
  /// Plain loops that share no code with the kernel.
  std::function<std::vector<Doubles>(const std::vector<Doubles>&)> reference;
  /// Of a forward and a backward pass: the arithmetic in matrix products, or else the least memory traffic.
  double flops = 0;
  double bytes = 0;
  bool always_f32 = false;  ///< Its products are held to f32's tolerance at any precision.
  bool f32_on_cpu = false;  ///< The same, unless they run in bf16 on a GPU.
};

/// Uniform in +- spread, and a function of the name.
Input random_input(const std::string& name, const Shape& shape, float spread = 1);
/// [batch, longest, width], with NaN in the padding so that any use of it shows.
Input random_sequence(const std::string& name, const Frames& lengths, Index width, float spread = 1);

std::vector<Tensor> upload_inputs(Context& ctx, const Case& of);

/// Compares the outputs with the reference, and each input's gradient with the reference's finite differences
/// along `probes` random directions; then each element of the gradients with those of `peer`, if there is
/// one. On a GPU, where a gradient's first writer stores, it also runs without gradient buffers. Returns what
/// disagrees, or nothing.
std::string check(Context& ctx, const Case& of, int probes, Context* peer = nullptr);

}  // namespace asr::cases
