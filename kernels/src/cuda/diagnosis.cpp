#include <functional>

#include "asr/core/check.h"
#include "asr/core/units.h"
#include "back_ends.h"
#include "cuda/gpu.h"
#include "cuda/libraries.h"

namespace asr::kernels::cuda {
namespace {

// Runs the check `look`, and reports its result or the error that it throws.
Finding finding_of(std::string subject, bool needed, const std::function<std::string()>& look) {
  try {
    return {subject, look()};
  } catch (const Error& error) {
    return {std::move(subject), error.what(), needed};
  }
}

std::string driver_version() {
  const int version = survey_gpus().driver_version;
  if (version == 0) return "none";
  std::string text = "runs CUDA up to " + format_cuda_version(version);
  if (const auto library = SharedLibrary::if_loaded("libcuda.so.1")) text += ", " + library->path();
  return text;
}

std::string cublas_version() {
  const auto part = [](libraryPropertyType property) {
    int value = 0;
    require_cublas(cublas().cublasGetProperty(property, &value), "give its version");
    return value;
  };
  return fmt::format("{}.{}.{}, {}", part(MAJOR_VERSION), part(MINOR_VERSION), part(PATCH_LEVEL),
                     cublas().library.path());
}

// cuDNN and NCCL both write 9.19.0 as 91900.
std::string dotted(std::size_t version, const SharedLibrary& library) {
  return fmt::format("{}.{}.{}, {}", version / 10000, version / 100 % 100, version % 100, library.path());
}

std::string nccl_version() {
  const SharedLibrary nccl = open_nccl();
  int version = 0;
  nccl.function<int(int*)>("ncclGetVersion")(&version);
  return dotted(version, nccl);
}

}  // namespace

std::vector<Finding> diagnose_libraries(bool needed) {
  return {{"NVIDIA driver", driver_version()},
          {"CUDA runtime", format_cuda_version(CUDART_VERSION) + ", linked into this program"},
          finding_of("cuBLAS", needed, cublas_version),
          finding_of("cuDNN", needed, [] { return dotted(cudnn().cudnnGetVersion(), cudnn().library); }),
          finding_of("NCCL", false, nccl_version)};
}

Finding diagnose_gpu(int index) {
  Finding finding{to_string(Device::cuda(index))};
  try {
    cudaDeviceProp card{};
    require_cuda(cudaGetDeviceProperties(&card, index), "read its properties");
    finding.text =
        fmt::format("{}, compute capability {}.{}; ", std::string_view(card.name), card.major, card.minor);
    require_cuda(cudaSetDevice(index), "open it");
    std::size_t free = 0;
    std::size_t total = 0;
    require_cuda(cudaMemGetInfo(&free, &total), "read its free memory");
    finding.text += fmt::format("{} free of {}; ", format_bytes(free), format_bytes(total));
    require_cuda(probe_kernels(), "use it");
    finding.text += "this build has code for it; ";
    Context ctx(Device::cuda(index));
    finding.text +=
        gpu_of(ctx).precision() == Precision::bf16 ? "ready, with bf16 and TF32" : "ready, in f32 only";
  } catch (const Error& error) {
    finding.text += error.what();
    finding.fault = true;
  }
  return finding;
}

}  // namespace asr::kernels::cuda
