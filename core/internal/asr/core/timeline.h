#pragma once

#include <memory>
#include <vector>

namespace asr {

class Context;

/// Marks moments in one device's work. A GPU reaches them later than the host that queues them.
class Timeline {
 public:
  virtual ~Timeline() = default;

  /// Each marks a moment. The ranges between them nest.
  virtual void begin(const char* name) = 0;
  virtual void end() noexcept = 0;
  /// Waits for the marks, and gives their seconds since the first. They are then forgotten.
  virtual std::vector<double> take_marks() = 0;
};

/// Its ranges are also NVTX's, which Nsight Systems shows.
std::unique_ptr<Timeline> gpu_timeline(Context& ctx);

}  // namespace asr
