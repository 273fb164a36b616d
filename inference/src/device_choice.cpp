#include "asr/inference/device_choice.h"

#include <algorithm>

#include "asr/core/error.h"
#include "asr/core/gpus.h"
#include "asr/kernels/back_end.h"

namespace asr {

std::vector<Device> visible_gpus(int at_least) {
  std::vector<Device> gpus(std::max(survey_gpus().count, at_least));
  for (int index = 0; index < std::ssize(gpus); ++index) gpus[index] = Device::cuda(index);
  return gpus;
}

ChosenDevice open_best_device(const ContextOptions& options) {
  std::string why_not_gpu = survey_gpus().fault;
  try {
    if (why_not_gpu.empty()) {
      auto gpu = std::make_unique<Context>(Device::cuda(), options);
      kernels::start_back_end(*gpu);  // Throws if cuBLAS or cuDNN does not work.
      return {std::move(gpu), "the first visible GPU"};
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::out_of_memory) throw;  // the memory limit is at fault, not the GPU
    why_not_gpu = std::string("the GPU is unusable: ") + error.what();
  }
  return {std::make_unique<Context>(Device::cpu(), options), why_not_gpu};
}

}  // namespace asr
