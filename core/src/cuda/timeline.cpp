#include "asr/core/timeline.h"

#include <nvtx3/nvToolsExt.h>

#include <utility>

#include "asr/core/context.h"
#include "asr/core/cuda_resources.h"

namespace asr {
namespace {

// Times GPU work with CUDA events, which keep the stream running. Synchronising after each kernel instead
// would add the host's latency to its time.
class GpuTimeline final : public Timeline {
 public:
  explicit GpuTimeline(Context& ctx) : index_(ctx.device().index), stream_(stream_of(ctx)) {}

  void begin(const char* name) override {
    require_cuda(cudaSetDevice(index_), "select the GPU");
    // Also create the events that `end` will need, because `end` must not throw.
    while (events_.size() < marks_ + open_ + 2) events_.push_back(cuda::make_event(cudaEventDefault));
    nvtxRangePushA(name);
    ++open_;
    mark();
  }

  void end() noexcept override {
    mark();
    --open_;
    nvtxRangePop();
  }

  std::vector<double> take_marks() override {
    std::vector<double> seconds(std::exchange(marks_, 0));
    if (seconds.empty()) return seconds;
    require_cuda(cudaEventSynchronize(events_[seconds.size() - 1].get()), "finish the GPU's work");
    for (std::size_t i = 1; i < seconds.size(); ++i) {
      float milliseconds = 0;
      require_cuda(cudaEventElapsedTime(&milliseconds, events_[i - 1].get(), events_[i].get()),
                   "time the GPU's work");
      seconds[i] = seconds[i - 1] + (1e-3 * milliseconds);
    }
    return seconds;
  }

 private:
  // A failure to record the event is reported when `take_marks` reads it.
  void mark() { cudaEventRecord(events_[marks_++].get(), stream_); }

  int index_;
  cudaStream_t stream_;
  std::vector<cuda::Event> events_;
  std::size_t marks_ = 0;
  std::size_t open_ = 0;
};

}  // namespace

std::unique_ptr<Timeline> gpu_timeline(Context& ctx) { return std::make_unique<GpuTimeline>(ctx); }

}  // namespace asr
