#include "asr/core/check.h"
#include "asr/core/gpus.h"
#include "asr/core/interop.h"
#include "asr/core/timeline.h"

namespace asr {

GpuSurvey survey_gpus() {
  return {.fault = "this build has no CUDA back end; install the CUDA toolkit and cuDNN 9, and build again"};
}

std::unique_ptr<Memory> gpu_memory(int index) {
  fail(ErrorKind::device, "cannot use cuda:{}: {}", index, survey_gpus().fault);
}

std::unique_ptr<Timeline> gpu_timeline(Context& /*ctx*/) { return nullptr; }

Device device_holding(const void* /*address*/, Device /*wanted*/) { return Device::cpu(); }

std::shared_ptr<void> keep_current_gpu(Device /*used*/) { return nullptr; }

std::shared_ptr<void> follow_stream(Context& /*ctx*/, void* /*stream*/) { return nullptr; }

void run_in_stream_order(Context& /*ctx*/, void* /*stream*/, FunctionRef<void()> work) { work(); }

}  // namespace asr
