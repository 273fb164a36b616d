#include "cuda/gpu.h"

#include <limits>

#include "asr/core/check.h"
#include "asr/core/context_access.h"
#include "asr/core/pool.h"
#include "asr/core/units.h"
#include "asr/kernels/no_cudnn.h"
#include "back_ends.h"
#include "cuda/libraries.h"

namespace asr::kernels::cuda {
namespace {

cudaDeviceProp properties_of(const Context& ctx) {
  cudaDeviceProp properties{};
  require_cuda(cudaGetDeviceProperties(&properties, ctx.device().index), "read the GPU's properties");
  return properties;
}

Precision choose_precision(const Context& ctx) {
  constexpr int ampere = 8;
  if (properties_of(ctx).major < ampere) return Precision::f32;
  const Precision asked = ctx.requested_precision();
  return asked == Precision::automatic || asked == Precision::int8 ? Precision::bf16 : asked;
}

// Describes start-up for an error message, with the free memory: on a full GPU, cuBLAS and cuDNN say only
// "not initialized" or "internal error".
std::string starting(Context& ctx) {
  const MemoryFigures memory = ContextAccess::pool(ctx).memory().figures();
  return fmt::format("start on {}, which has {} free of {}{}", to_string(ctx.device()),
                     format_bytes(memory.free), format_bytes(memory.total),
                     memory.usable() == 0 ? " (nvidia-smi shows what holds the rest)" : "");
}

}  // namespace

Gpu::Gpu(Context& ctx)
    : ctx_(ctx),
      stream_(stream_of(ctx)),
      total_memory_(properties_of(ctx).totalGlobalMem),
      precision_(choose_precision(ctx)) {
  require_cuda(probe_kernels(), "use " + to_string(ctx.device()));

  cublasHandle_t blas = nullptr;
  require_cublas(cublas().cublasCreate_v2(&blas), starting(ctx));
  cublas_ = {blas, cublas().cublasDestroy_v2};
  require_cublas(cublas().cublasSetStream_v2(blas, stream_), "take the stream");
  // Without this, cuBLAS may accumulate the partial sums of a bf16 result in bf16.
  require_cublas(cublas().cublasSetMathMode(blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
                 "keep its sums in f32");

  if (!NoCudnn::of(ctx).is_set) {
    cudnnHandle_t dnn = nullptr;
    require_cudnn(cudnn().cudnnCreate(&dnn), starting(ctx));
    cudnn_ = {dnn, cudnn().cudnnDestroy};
    require_cudnn(cudnn().cudnnSetStream(dnn, stream_), "take the stream");
  }

  // The cuBLAS workspace, at the sizes that NVIDIA advises. It is set after the stream, since cublasSetStream
  // discards it.
  constexpr int hopper = 9;
  const std::size_t bytes = std::size_t{properties_of(ctx).major >= hopper ? 32U : 4U} << 20U;
  void* workspace = nullptr;
  require_cuda(cudaMalloc(&workspace, bytes), starting(ctx));
  cublas_workspace_ = {workspace, cudaFree};
  require_cublas(cublas().cublasSetWorkspace_v2(blas, workspace, bytes), "take its workspace");

  ContextAccess::pool(ctx).settle();
}

Tensor Gpu::workspace(std::size_t bytes) const {
  return bytes == 0 ? Tensor() : scratch({static_cast<Index>(divide_up(bytes, sizeof(float)))});
}

Gpu& gpu_of(Context& ctx) {
  require_cuda(cudaSetDevice(ctx.device().index), "select the GPU");
  std::shared_ptr<void>& slot = ContextAccess::back_end(ctx);
  if (!slot) {
    // The cuBLAS and cuDNN handles must be destroyed while their own GPU is the current device.
    slot = std::shared_ptr<Gpu>(new Gpu(ctx), [index = ctx.device().index](const Gpu* gpu) {
      cudaSetDevice(index);
      delete gpu;
    });
  }
  return *static_cast<Gpu*>(slot.get());
}

BackEndInfo start(Context& ctx) {
  const Precision precision = gpu_of(ctx).precision();
  const cudaDeviceProp properties = properties_of(ctx);
  return {fmt::format("{}, {}", std::string_view(properties.name), format_bytes(properties.totalGlobalMem)),
          precision};
}

int extent(Index count) {
  if (count > std::numeric_limits<int>::max()) {
    throw OutOfMemory(fmt::format("{} elements are more than NVIDIA's libraries can address", count));
  }
  return static_cast<int>(count);
}

}  // namespace asr::kernels::cuda
