#pragma once

// Smart pointers for CUDA streams, events and memory. A failure to free one is ignored, because the CUDA
// runtime may already have shut down when the process exits.

#include <cstddef>
#include <memory>

#include "asr/core/cuda_runtime.h"

namespace asr::cuda {

template <auto destroy>
struct Destroy {
  void operator()(auto* resource) const { destroy(resource); }
};

using Stream = std::unique_ptr<CUstream_st, Destroy<cudaStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, Destroy<cudaEventDestroy>>;
using PinnedBytes = std::unique_ptr<std::byte, Destroy<cudaFreeHost>>;
using DeviceBytes = std::unique_ptr<std::byte, Destroy<cudaFree>>;

inline Stream make_stream() {
  cudaStream_t stream = nullptr;
  require_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream on the GPU");
  return Stream(stream);
}

inline Event make_event(unsigned flags = cudaEventDisableTiming) {
  cudaEvent_t event = nullptr;
  require_cuda(cudaEventCreateWithFlags(&event, flags), "make an event on the GPU");
  return Event(event);
}

inline PinnedBytes make_pinned_bytes(std::size_t bytes) {
  void* data = nullptr;
  require_cuda(cudaMallocHost(&data, bytes), "pin host memory");
  return PinnedBytes(static_cast<std::byte*>(data));
}

inline DeviceBytes make_device_bytes(std::size_t bytes) {
  void* data = nullptr;
  require_cuda(cudaMalloc(&data, bytes), "reserve memory on the GPU");
  return DeviceBytes(static_cast<std::byte*>(data));
}

}  // namespace asr::cuda
