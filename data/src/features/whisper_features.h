#pragma once

#include <span>
#include <vector>

#include "asr/kernels/log_mel.h"

namespace asr {

/// Whisper's log-mel features, [framing.frames, filters]. Zeros follow the samples up to the last frame, and
/// that padded signal is reflected at both ends. The FFT has the window's size.
std::vector<float> whisper_features(std::span<const float> samples, const kernels::Framing& framing,
                                    std::span<const kernels::SpectrumFilter> filters);

}  // namespace asr
