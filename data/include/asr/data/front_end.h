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
  /// Each band loses its mean over the last few seconds. A frame needs nothing of the future, so it streams.
  running,
};

enum class FeatureType : std::uint8_t {
  log_mel,
  /// TensorFlow's, which DeepSpeech uses: the triangles are straight in mel and weigh magnitudes, and a
  /// cosine transform follows the logarithm.
  mfcc,
  /// The samples themselves, a frame each. Normalisation gives the utterance mean 0 and variance 1, and the
  /// other options but the rate are unused.
  waveform,
};

struct FrontEndOptions {
  int sample_rate = 16000;
  int bands = 80;
  double window_ms = 25;
  double hop_ms = 10;
  double low_hz = 20;   ///< The bands span from here to half the sample rate.
  double floor = 1e-6;  ///< Added to each energy. A full-scale tone has about 1e4.
  Normalization normalization = Normalization::utterance;
  FeatureType type = FeatureType::log_mel;
  int coefficients = 26;  ///< Of MFCCs; at most `bands`.

  /// The values in a frame.
  int width() const {
    if (type == FeatureType::waveform) return 1;
    return type == FeatureType::mfcc ? coefficients : bands;
  }
};

/// Log-mel features: Hann windows, a power spectrum of the next power of two, triangles on the HTK mel scale,
/// and log(energy + floor). Only whole windows make frames. Immutable, so threads may share one.
class FrontEnd {
 public:
  explicit FrontEnd(const FrontEndOptions& options = {});

  const FrontEndOptions& options() const { return options_; }
  Index frames(Index samples) const;
  double frame_seconds() const;

  /// [frames, width].
  std::vector<float> operator()(std::span<const float> samples) const;

  /// The same in two halves, with a power spectrogram of [frames, bins] between. A waveform has none, and
  /// throws.
  Index bins() const;
  std::vector<float> spectrogram(std::span<const float> samples) const;
  std::vector<float> from_spectrogram(std::span<const float> power) const;

 private:
  struct Tables;

  /// From one of the two.
  std::vector<float> features(Index frames, const float* samples, const float* power) const;

  FrontEndOptions options_;
  std::shared_ptr<const Tables> tables_;
};

}  // namespace asr
