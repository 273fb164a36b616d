#pragma once

#include <memory>
#include <vector>

namespace asr {

class Context;

/// Records timestamps in one device's work, for the profiler. On a GPU, a timestamp is taken when the stream
/// reaches it, which is later than the call that queues it.
class Timeline {
 public:
  virtual ~Timeline() = default;

  /// `begin` and `end` each record a timestamp. The ranges between them may nest.
  virtual void begin(const char* name) = 0;
  virtual void end() noexcept = 0;
  /// Waits for the recorded timestamps, and returns them in seconds since the first. It then clears them.
  virtual std::vector<double> take_marks() = 0;
};

/// Returns a timeline of CUDA events. It also emits NVTX ranges, which Nsight Systems shows.
std::unique_ptr<Timeline> gpu_timeline(Context& ctx);

}  // namespace asr
