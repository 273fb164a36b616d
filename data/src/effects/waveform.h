#pragma once

// Effects on samples, with DeepSpeech's definitions, so that its users' settings keep their strength.
// Levels are those of peaks.

#include <span>
#include <vector>

#include "asr/core/random.h"
#include "asr/data/manifest.h"

namespace asr::waveform {

/// A full-scale peak has 3.01 dBFS. What passes full scale is clipped.
void set_volume(std::span<float> samples, double dbfs);

/// These two keep the peak.
void overlay(std::span<float> samples, std::span<const float> noise, double snr_db);
/// Five feedback combs, from `delay` samples up, whose echoes each lose `decay_db`.
void reverberate(std::span<float> samples, double delay, double decay_db);

/// Through another sample rate and back.
void limit_band(std::vector<float>& samples, double sample_rate, double through_rate);

/// Adds random parts of measured clips, end to end.
void add_noise(std::span<float> sum, const Manifest& noises, int sample_rate, Random& random);

}  // namespace asr::waveform
