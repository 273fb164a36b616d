#pragma once

// Waveform augmentations. They follow DeepSpeech's definitions, so that settings from DeepSpeech have the
// same strength. All levels are peak levels, not RMS.

#include <span>
#include <vector>

#include "asr/core/random.h"
#include "asr/data/manifest.h"

namespace asr::waveform {

/// Scales the peak to `dbfs`, where a full-scale peak is 3.01 dBFS. Samples beyond full scale are clipped.
void set_volume(std::span<float> samples, double dbfs);

/// Mixes in noise at the given signal-to-noise ratio, and then restores the original peak level.
void overlay(std::span<float> samples, std::span<const float> noise, double snr_db);
/// Adds reverberation with five feedback comb filters, and then restores the original peak level. The
/// shortest delay is `delay` samples, and each echo loses `decay_db`.
void reverberate(std::span<float> samples, double delay, double decay_db);

/// Limits the bandwidth by resampling to `through_rate` and back.
void limit_band(std::vector<float>& samples, double sample_rate, double through_rate);

/// Adds random segments of noise clips to `sum`, end to end. The clips' lengths must already be measured.
void add_noise(std::span<float> sum, const Manifest& noises, int sample_rate, Random& random);

}  // namespace asr::waveform
