#pragma once

// Feature extraction always runs on the CPU, on the calling thread.

#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr::kernels {

struct Framing {
  Index frames;
  Index hop;       // the frame shift, in samples
  Index fft_size;  // a power of two, at least 4 and at least the window's size
  std::span<const float> window;
};

/// The power spectrogram: |FFT(window * frame)|^2.
struct Spectrogram {
  Framing framing;
  const float* samples;  // [(frames - 1) * hop + window.size()]
  float* power;          // [frames, fft_size / 2 + 1]
};

/// One mel filter: its weights for the FFT bins from `first_bin` on.
struct SpectrumFilter {
  Index first_bin;
  std::vector<float> weights;
};

/// Log-mel filterbank features: log(filters * spectrogram + floor).
struct LogMel {
  Framing framing;
  std::span<const SpectrumFilter> filters;
  bool magnitudes;  // true to filter the magnitude spectrum instead of the power spectrum
  float floor;
  const float* samples;  // the waveform, as for Spectrogram; null if `power` is given instead
  const float* power;    // a spectrogram that Spectrogram has already computed
  float* features;       // [frames, filters.size()]
};

void run(const Spectrogram& args);
void run(const LogMel& args);

}  // namespace asr::kernels
