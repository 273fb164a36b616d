#pragma once

// The only caller of cuDNN's legacy convolution API, which NVIDIA is replacing with its graph API.

#include <compare>
#include <cstdint>

#include "cuda/gpu.h"

namespace asr::kernels::cuda {

/// The sizes of a convolution on channels-last (NHWC) arrays in the matmul type. Time is the height.
struct ConvolutionGeometry {
  struct Axis {
    Index inputs;
    Index kernel;
    Index stride;
    Index pad;  // the padding on each side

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

/// The three passes of a convolution. Each computes one of output, input gradient and weight gradient from
/// the other two arrays.
enum class ConvolutionPass : std::uint8_t { output, input_gradient, weight_gradient };

struct ConvolutionArrays {
  void* x;
  void* weight;
  void* y;
};

/// Runs the best cuDNN algorithm whose workspace can be allocated, and falls back to the next if cuDNN fails.
void convolve(Gpu& gpu, const ConvolutionGeometry& geometry, ConvolutionPass pass,
              const ConvolutionArrays& arrays);

}  // namespace asr::kernels::cuda
