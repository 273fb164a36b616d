#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

enum class Normalization : std::uint8_t {
  /// The waveform loses its mean and is scaled to a peak of 1; each band then gets mean 0 and variance 1.
  utterance,
  none,
};

struct FrontEndOptions {
  int sample_rate = 16000;
  int bands = 80;
  double window_ms = 25;
  double hop_ms = 10;
  double low_hz = 20;   ///< The bands span from here to half the sample rate.
  double floor = 1e-6;  ///< Added to each energy. A full-scale tone has about 1e4.
  Normalization normalization = Normalization::utterance;
};

/// Log-mel features: Hann windows, a power spectrum of the next power of two, triangles on the HTK mel scale,
/// and log(energy + floor). Only whole windows make frames. Immutable, so threads may share one.
class FrontEnd {
 public:
  explicit FrontEnd(const FrontEndOptions& options = {});

  const FrontEndOptions& options() const { return options_; }
  Index frames(Index samples) const;
  double frame_seconds() const;

  /// [frames, bands].
  std::vector<float> operator()(std::span<const float> samples) const;

 private:
  struct Tables;

  FrontEndOptions options_;
  std::shared_ptr<const Tables> tables_;
};

}  // namespace asr
