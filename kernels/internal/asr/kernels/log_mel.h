#pragma once

// Features run on the host, on the calling thread.

#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr::kernels {

struct Framing {
  Index frames;
  Index hop;       // samples
  Index fft_size;  // a power of two, at least 4 and the window's size
  std::span<const float> window;
};

/// |FFT(window * frame)|^2.
struct Spectrogram {
  Framing framing;
  const float* samples;  // [(frames - 1) * hop + window.size()]
  float* power;          // [frames, fft_size / 2 + 1]
};

/// One band's weights on the spectrum, from `first_bin` on.
struct SpectrumFilter {
  Index first_bin;
  std::vector<float> weights;
};

/// log(filters * spectrogram + floor).
struct LogMel {
  Framing framing;
  std::span<const SpectrumFilter> filters;
  bool magnitudes;  // filters the spectrogram's square roots
  float floor;
  const float* samples;  // as for Spectrogram; or null, and
  const float* power;    // what that made of them
  float* features;       // [frames, filters.size()]
};

void run(const Spectrogram& args);
void run(const LogMel& args);

}  // namespace asr::kernels
