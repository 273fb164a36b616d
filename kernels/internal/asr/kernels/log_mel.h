#pragma once

#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr::kernels {

/// One band's weights on the power spectrum, from `first_bin` on.
struct SpectrumFilter {
  Index first_bin;
  std::vector<float> weights;
};

/// log(filters * |FFT(window * frame)|^2 + floor). Features run on the host, on the calling thread.
struct LogMel {
  Index frames;
  Index hop;       // samples
  Index fft_size;  // a power of two, at least 4 and the window's size
  std::span<const float> window;
  std::span<const SpectrumFilter> filters;
  float floor;
  const float* samples;  // [(frames - 1) * hop + window.size()]
  float* features;       // [frames, filters.size()]
};

void run(const LogMel& args);

}  // namespace asr::kernels
