#pragma once

// The only door to cuDNN's legacy convolution calls, which its graph interface will one day replace.

#include <compare>
#include <cstdint>

#include "cuda/gpu.h"

namespace asr::kernels::cuda {

/// A convolution on channels-last arrays in the operand type. Time is the height.
struct ConvolutionGeometry {
  struct Axis {
    Index inputs;
    Index kernel;
    Index stride;
    Index pad;  // on each side

    Index outputs() const {
      return inputs + (2 * pad) < kernel ? 0 : ((inputs + (2 * pad) - kernel) / stride) + 1;
    }
    auto operator<=>(const Axis&) const = default;
  };

  Index batch;
  Index input_channels;
  Index output_channels;
  Index groups;
  Axis time;
  Axis band;

  Index weights() const { return output_channels * time.kernel * band.kernel * (input_channels / groups); }
  auto operator<=>(const ConvolutionGeometry&) const = default;
};

/// Each pass writes one of the three arrays, or its gradient, from the other two.
enum class ConvolutionPass : std::uint8_t { output, input_gradient, weight_gradient };

struct ConvolutionArrays {
  void* x;
  void* weight;
  void* y;
};

/// Runs the best algorithm whose workspace the pool can give, and the next if cuDNN fails.
void convolve(Gpu& gpu, const ConvolutionGeometry& geometry, ConvolutionPass pass,
              const ConvolutionArrays& arrays);

}  // namespace asr::kernels::cuda
