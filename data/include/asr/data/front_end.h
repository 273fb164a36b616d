#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

enum class Normalization : std::uint8_t {
  /// Per-utterance CMVN: the waveform is centred and scaled to a peak of 1, and each feature band is then
  /// normalised to mean 0 and variance 1.
  utterance,
  none,
  /// Online mean normalisation: each band's mean over the last few seconds is subtracted. It needs no future
  /// frames, so it works for streaming.
  running,
  /// NeMo's per-feature normalisation: each band loses its mean over the utterance, and is divided by its
  /// sample standard deviation plus 1e-5. The waveform is left as it is.
  per_feature,
};

enum class WindowShape : std::uint8_t { periodic_hann, symmetric_hann };

enum class MelScale : std::uint8_t {
  htk,     ///< HTK's mel scale, with filters that peak at 1.
  slaney,  ///< Slaney's mel scale, which is linear below 1 kHz, with filters of equal area, as in librosa.
};

enum class FeatureType : std::uint8_t {
  log_mel,
  /// MFCCs as TensorFlow computes them for DeepSpeech: the mel filters are triangular on the mel scale and
  /// weight magnitudes (not powers), and a DCT follows the logarithm.
  mfcc,
  /// The raw waveform, with one sample per frame. Utterance normalisation gives it mean 0 and variance 1. Of
  /// the other options, only the sample rate is used.
  waveform,
  /// Whisper's log-mel features. The audio is padded with zeros to `padded_seconds`, the FFT has the window's
  /// size, and energies are clamped 80 dB below the highest. Of the other options, only the sample rate, the
  /// bands, the window and the hop are used.
  whisper,
};

struct FrontEndOptions {
  int sample_rate = 16000;
  int bands = 80;
  double window_ms = 25;
  double hop_ms = 10;
  double low_hz = 20;  ///< The mel bands span from this frequency to half the sample rate.
  /// Added to each mel energy before the logarithm. A full-scale tone has an energy of about 1e4.
  double floor = 1e-6;
  Normalization normalization = Normalization::utterance;
  FeatureType type = FeatureType::log_mel;
  int coefficients = 26;  ///< Number of MFCCs per frame; at most `bands`.
  /// The pre-emphasis filter's coefficient: each sample loses this multiple of the one before it.
  double preemphasis = 0;
  /// Centres frame t on sample t * hop, with zeros beyond the ends. N samples then give N / hop frames.
  bool centered = false;
  WindowShape window_shape = WindowShape::periodic_hann;
  MelScale mel_scale = MelScale::htk;
  double padded_seconds = 30;  ///< For Whisper's features only.

  /// Returns the feature dimension: the number of values in a frame.
  int width() const {
    if (type == FeatureType::waveform) return 1;
    return type == FeatureType::mfcc ? coefficients : bands;
  }
};

/// The feature extractor. By default it computes log-mel features: Hann windows, a power spectrum with the
/// FFT size rounded up to a power of two, triangular filters on the HTK mel scale, and log(energy + floor).
/// Unless `centered`, only complete windows produce frames. It is immutable, so threads may share one.
class FrontEnd {
 public:
  explicit FrontEnd(const FrontEndOptions& options = {});

  const FrontEndOptions& options() const { return options_; }
  Index frames(Index samples) const;
  double frame_seconds() const;

  /// Computes an utterance's features, as a row-major [frames, width] matrix.
  std::vector<float> operator()(std::span<const float> samples) const;

  /// These split feature extraction into two steps, so that a caller can modify the [frames, bins] power
  /// spectrogram in between. A waveform or Whisper front end throws.
  Index bins() const;
  std::vector<float> spectrogram(std::span<const float> samples) const;
  std::vector<float> from_spectrogram(std::span<const float> power) const;

 private:
  struct Tables;

  /// Returns the samples that the frames are cut from: `samples` itself, or a changed copy in `storage`.
  const float* conditioned(std::span<const float> samples, std::vector<float>& storage) const;
  /// Computes features from either `samples` or the spectrogram `power`. The other pointer is null.
  std::vector<float> features(Index frames, const float* samples, const float* power) const;

  FrontEndOptions options_;
  std::shared_ptr<const Tables> tables_;
};

}  // namespace asr
