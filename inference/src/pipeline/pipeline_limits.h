#pragma once

// How much audio each stage of offline inference handles at a time. A chunk's length is the model's own: see
// `Chunker`.

#include "asr/core/device.h"

namespace asr {

struct PipelineLimits {
  /// Audio is read and held this many seconds at a time: enough to find chunks of similar length for each
  /// batch.
  double window_seconds;
  /// The most audio in a batch, padding included. On the CPU this fills the matrix multiplications.
  double batch_seconds;
};

inline PipelineLimits pipeline_limits(Device device) {
  return device == Device::cpu() ? PipelineLimits{600, 120} : PipelineLimits{3600, 1200};
}

}  // namespace asr
