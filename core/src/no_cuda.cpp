#include "asr/core/check.h"
#include "asr/core/gpus.h"

namespace asr {

GpuSurvey survey_gpus() {
  return {.fault = "this build has no CUDA back end; install the CUDA toolkit and cuDNN 9, and build again"};
}

std::unique_ptr<Memory> gpu_memory(int index) { fail("cannot use cuda:{}: {}", index, survey_gpus().fault); }

}  // namespace asr
