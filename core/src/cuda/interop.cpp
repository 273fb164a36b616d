#include "asr/core/interop.h"

#include <cuda.h>

#include <array>

#include "asr/core/check.h"
#include "asr/core/cuda_resources.h"
#include "asr/core/shared_library.h"

namespace asr {
namespace {

// Calls the CUDA driver API, only if the driver is already loaded. The runtime API is avoided because it
// would initialise CUDA and create a context on GPU 0. That is slow, takes memory, and stops children that
// the process forks later from using CUDA. The driver API initialises nothing by itself.
template <class Function>
CUresult call_driver(const char* name, auto... arguments) {
  const std::optional<SharedLibrary> driver = SharedLibrary::if_loaded("libcuda.so.1");
  if (!driver) return CUDA_ERROR_NOT_INITIALIZED;
  auto* function = driver->find_function<Function>(name);
  return function != nullptr ? function(arguments...) : CUDA_ERROR_NOT_FOUND;
}

cudaStream_t as_stream(void* stream) {
  return stream != nullptr ? static_cast<cudaStream_t>(stream) : cudaStreamLegacy;
}

// Makes the next work on `follower` wait for everything that is queued on `leader`.
void make_wait(cudaStream_t follower, cudaStream_t leader) {
  const cuda::Event queued = cuda::make_event();
  require_cuda(cudaEventRecord(queued.get(), leader),
               "follow the caller's stream, which must be of the context's GPU");
  require_cuda(cudaStreamWaitEvent(follower, queued.get(), 0), "wait for the caller's stream");
}

#define ASR_CALL_DRIVER(name, ...) call_driver<decltype(::name)>(#name, __VA_ARGS__)

}  // namespace

Device device_holding(const void* address, Device wanted) {
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  unsigned type = 0;  // The type stays 0 for memory that CUDA does not know.
  unsigned managed = 0;
  int index = 0;
  std::array<void*, attributes.size()> answers{&type, &managed, &index};
  const CUresult status =
      ASR_CALL_DRIVER(cuPointerGetAttributes, static_cast<unsigned>(attributes.size()), attributes.data(),
                      answers.data(), reinterpret_cast<CUdeviceptr>(address));
  // CUDA is not in use in this process.
  if (status != CUDA_SUCCESS && wanted == Device::cpu()) return wanted;
  if (status == CUDA_ERROR_INVALID_CONTEXT) return Device::cpu();  // No CUDA context has mapped it.
  require(status == CUDA_SUCCESS, ErrorKind::device,
          "could not ask where a pointer is (CUDA driver error {})", static_cast<int>(status));
  if (managed != 0) return wanted;
  return type == CU_MEMORYTYPE_DEVICE ? Device::cuda(index) : Device::cpu();
}

std::shared_ptr<void> keep_current_gpu(Device used) {
  if (used == Device::cpu()) return nullptr;
  CUcontext earlier = nullptr;  // Null if the thread has no CUDA context, or CUDA is not initialised.
  if (ASR_CALL_DRIVER(cuCtxGetCurrent, &earlier) != CUDA_SUCCESS) earlier = nullptr;
  return {nullptr, [earlier](void*) { ASR_CALL_DRIVER(cuCtxSetCurrent, earlier); }};
}

#undef ASR_CALL_DRIVER

std::shared_ptr<void> follow_stream(Context& ctx, void* stream) {
  if (ctx.device() == Device::cpu()) return nullptr;
  std::shared_ptr<void> leave(nullptr, [own = stream_of(ctx)](void*) { cudaStreamSynchronize(own); });
  require_cuda(cudaSetDevice(ctx.device().index), "select the GPU");
  make_wait(stream_of(ctx), as_stream(stream));
  return leave;
}

void run_in_stream_order(Context& ctx, void* stream, FunctionRef<void()> work) {
  if (ctx.device() == Device::cpu()) {
    work();
    return;
  }
  require_cuda(cudaSetDevice(ctx.device().index), "select the GPU");
  make_wait(stream_of(ctx), as_stream(stream));
  try {
    work();
  } catch (...) {
    cudaStreamSynchronize(stream_of(ctx));  // The caller may now free what the queued kernels read.
    throw;
  }
  make_wait(as_stream(stream), stream_of(ctx));
}

}  // namespace asr
