#include "asr/core/interop.h"

#include <dlfcn.h>

#include "asr/core/cuda_resources.h"

namespace asr {
namespace {

bool is_driver_loaded() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver != nullptr) dlclose(driver);
  return driver != nullptr || ASR_GPU_IS_SIMULATED;
}

}  // namespace

Device device_holding(const void* address, Device wanted) {
  // Asking would start CUDA, which is slow, and denies it to the children that the process then forks.
  if (wanted == Device::cpu() && !is_driver_loaded()) return wanted;
  cudaPointerAttributes attributes{};
  const cudaError_t status = cudaPointerGetAttributes(&attributes, address);
  if (status != cudaSuccess && wanted == Device::cpu()) {  // a driver with no GPU
    cudaGetLastError();
    return wanted;
  }
  require_cuda(status, "ask where a pointer is");
  if (attributes.type == cudaMemoryTypeManaged) return wanted;
  return attributes.type == cudaMemoryTypeDevice ? Device::cuda(attributes.device) : Device::cpu();
}

std::shared_ptr<void> keep_current_gpu(Device used) {
  int earlier = 0;
  if (used == Device::cpu()) return nullptr;
  if (cudaGetDevice(&earlier) != cudaSuccess) {  // whatever uses the GPU will say why
    cudaGetLastError();
    return nullptr;
  }
  return {nullptr, [earlier](void*) { cudaSetDevice(earlier); }};
}

std::shared_ptr<void> follow_stream(Context& ctx, void* stream) {
  if (ctx.device() == Device::cpu()) return nullptr;
  std::shared_ptr<void> leave(nullptr, [own = stream_of(ctx)](void*) { cudaStreamSynchronize(own); });
  require_cuda(cudaSetDevice(ctx.device().index), "select the GPU");
  const cuda::Event queued = cuda::make_event();
  require_cuda(
      cudaEventRecord(queued.get(), stream != nullptr ? static_cast<cudaStream_t>(stream) : cudaStreamLegacy),
      "follow the caller's stream, which must be of the context's GPU");
  require_cuda(cudaStreamWaitEvent(stream_of(ctx), queued.get(), 0), "wait for the caller's stream");
  return leave;
}

}  // namespace asr
