// Translates the CUDA runtime's error codes into messages with advice.

#include <cstdlib>

#include "asr/core/check.h"
#include "asr/core/cuda_runtime.h"
#include "asr/core/gpus.h"

namespace asr {
namespace {

struct CudaExplanation {
  std::string problem;
  std::string hint;
};

CudaExplanation old_or_missing_driver() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    return {"no NVIDIA driver is installed",
            "if there is a card, install one, or start the container with --gpus all"};
  }
  return {fmt::format("the NVIDIA driver runs CUDA up to {}, but this build uses {}",
                      format_cuda_version(driver), format_cuda_version(CUDART_VERSION)),
          fmt::format("install driver {} or later", CUDART_VERSION >= 13000 ? 580 : 525)};
}

CudaExplanation no_visible_gpu() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible == nullptr) return {"the NVIDIA driver finds no GPU", "see what nvidia-smi reports"};
  return {fmt::format("CUDA_VISIBLE_DEVICES=\"{}\" leaves no GPU visible", visible),
          "unset it, or set it to 0 for the first"};
}

CudaExplanation explain(cudaError_t status) {
  switch (status) {
    case cudaErrorInsufficientDriver:
    case cudaErrorCallRequiresNewerDriver: return old_or_missing_driver();
    case cudaErrorNoDevice: return no_visible_gpu();
    case cudaErrorStubLibrary:
      return {"the toolkit's stub of libcuda was loaded", "take its stubs folder out of LD_LIBRARY_PATH"};
    case cudaErrorSystemDriverMismatch:
      return {"the driver's library and its kernel module differ in version",
              "reboot, or reinstall the driver"};
    case cudaErrorCompatNotSupportedOnDevice:
      return {"this GPU cannot use the cuda-compat libraries", "remove them, and update the driver"};
    case cudaErrorNoKernelImageForDevice:
      return {"this build has no code for the GPU",
              "run scripts/build on this machine, or build with "
              "-DCMAKE_CUDA_ARCHITECTURES=every. CUDA 13 needs compute capability 7.5 or later"};
    case cudaErrorUnsupportedPtxVersion:
      return {"the driver is too old to compile this build's code for the GPU",
              "update it, or build with -DCMAKE_CUDA_ARCHITECTURES=every"};
    case cudaErrorMemoryAllocation: return {"the GPU's memory is full", "see what holds it with nvidia-smi"};
    case cudaErrorDevicesUnavailable: return {"another process has the GPU to itself", "see nvidia-smi"};
    default:
      return {fmt::format("{} (CUDA error {})", cudaGetErrorString(status), static_cast<int>(status)),
              "run the GPU self-test"};
  }
}

}  // namespace

void require_cuda(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clear the error, or the next kernel launch would report it again.
  const CudaExplanation cause = explain(status);
  fail(ErrorKind::device, "could not {}: {}; {}", action, cause.problem, cause.hint);
}

GpuSurvey survey_gpus() {
  GpuSurvey survey{.runtime_version = CUDART_VERSION};
  cudaDriverGetVersion(&survey.driver_version);
  const cudaError_t status = cudaGetDeviceCount(&survey.count);
  if (status != cudaSuccess || survey.count == 0) {
    cudaGetLastError();
    survey.count = 0;
    const CudaExplanation cause = explain(status == cudaSuccess ? cudaErrorNoDevice : status);
    survey.fault = cause.problem + "; " + cause.hint;
  }
  return survey;
}

}  // namespace asr
