#include "cuda/libraries.h"

#include <array>
#include <filesystem>

#include "asr/core/check.h"
#include "asr/core/gpus.h"
#include "asr/core/output_file.h"

namespace asr::kernels::cuda {
namespace {

constexpr int cuda_major = CUDART_VERSION / 1000;

Cudnn load_cudnn() {
  cublas();  // load cuBLAS first, so that cuDNN finds the same copy of cuBLASLt by name
  const std::string package = fmt::format("nvidia-cudnn-cu{}", cuda_major);
  Cudnn table{open_nvidia_library(fmt::format("libcudnn.so.{}", CUDNN_MAJOR), package)};
  const std::string path = table.library.path();
  // libcudnn.so only dispatches to these libraries. It aborts if the first is missing, and fails much later
  // if the last ones are.
  for (const char* part :
       {"graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"}) {
    const std::string name = fmt::format("libcudnn_{}.so.{}", part, CUDNN_MAJOR);
    require(std::filesystem::exists(std::filesystem::path(path).replace_filename(name)), ErrorKind::device,
            "{}: {} is not beside it; reinstall cuDNN, or run pip install {}", path, name, package);
  }
  const auto built_for = static_cast<int>(table.cudnnGetCudartVersion());
  require(built_for / 1000 == cuda_major, ErrorKind::device,
          "{}: this cuDNN is for CUDA {}, but asr uses CUDA {}; put one for CUDA {} first in "
          "LD_LIBRARY_PATH, such as pip's {}",
          path, format_cuda_version(built_for), format_cuda_version(CUDART_VERSION), cuda_major, package);
  for (const auto check :
       {table.cudnnOpsVersionCheck, table.cudnnCnnVersionCheck, table.cudnnAdvVersionCheck}) {
    const cudnnStatus_t status = check();
    require(status == CUDNN_STATUS_SUCCESS, ErrorKind::device,
            "{}: its other libcudnn_*.so files are missing or of another version ({}); reinstall cuDNN, and "
            "keep one copy of it in LD_LIBRARY_PATH",
            path, table.cudnnGetErrorString(status));
  }
  return table;
}

}  // namespace

const Cublas& cublas() {
  static const Cublas table{open_nvidia_library(fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR),
                                                cuda_major >= 13 ? "nvidia-cublas" : "nvidia-cublas-cu12")};
  return table;
}

const Cudnn& cudnn() {
  static const Cudnn table = load_cudnn();
  return table;
}

void require_cublas(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(ErrorKind::device, "cuBLAS could not {}: {}; run the GPU self-test", action,
       cublas().cublasGetStatusString(status));
}

std::string describe(cudnnStatus_t status) {
  std::array<char, 512> detail{};
  cudnn().cudnnGetLastErrorString(detail.data(), detail.size());
  return fmt::format("{}{}{}", cudnn().cudnnGetErrorString(status), detail[0] != 0 ? ", " : "",
                     detail.data());
}

void require_cudnn(cudnnStatus_t status, std::string_view action) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  const auto category = CUDNN_STATUS_CATEGORY(status);
  if (category == CUDNN_STATUS_BAD_PARAM || category == CUDNN_STATUS_NOT_SUPPORTED) {
    throw CudnnRefusal(ErrorKind::device, fmt::format("cuDNN could not {}: {}", action, describe(status)),
                       "run the GPU self-test, and try tf32 or f32 precision", "precision");
  }
  fail(ErrorKind::device, "cuDNN could not {}: {}; run the GPU self-test", action, describe(status));
}

}  // namespace asr::kernels::cuda
