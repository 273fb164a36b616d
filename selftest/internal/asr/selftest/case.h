#pragma once

// A Case describes one call of one kernel. The same Case drives the comparison with a reference, the gradient
// check and the benchmark.

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "asr/core/sequence.h"

namespace asr::selftest {

using Doubles = std::vector<double>;
using Frames = std::vector<std::int32_t>;

/// A reference writes this value for outputs that are too slow to compute, and the comparison skips them.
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
  /// The reference implementation: plain loops in double precision that share no code with the kernel.
  std::function<std::vector<Doubles>(const std::vector<Doubles>&)> reference;
  /// The cost of one forward and backward pass: the FLOPs of its matrix multiplications or, if it has none,
  /// its minimum memory traffic.
  double flops = 0;
  double bytes = 0;
  bool always_f32 = false;  ///< Holds the case to f32's tolerance whatever the matmul precision.
  bool f32_on_cpu = false;  ///< Holds the case to f32's tolerance unless it runs in bf16 on a GPU.
};

/// An input that is uniform within +- spread, seeded by its name.
Input random_input(const std::string& name, const Shape& shape, float spread = 1);
/// A random [batch, longest, width] input, with NaN in the padding to expose any kernel that reads it.
Input random_sequence(const std::string& name, const Frames& lengths, Index width, float spread = 1);

std::vector<Tensor> upload_inputs(Context& ctx, const Case& of);

/// Compares the outputs with the reference, and each input's gradient with the reference's finite differences
/// along `probes` random directions. If `peer` is not null, also compares the gradients element by element
/// with that context's. On a GPU, where the first write to a gradient overwrites it, the case also runs
/// without preallocated gradient buffers. Returns a description of the mismatch, or an empty string.
std::string check(Context& ctx, const Case& of, int probes, Context* peer = nullptr);

}  // namespace asr::selftest
