#pragma once

#include <array>

#include "asr/core/cuda_resources.h"
#include "asr/core/memory.h"

namespace asr::cuda {

/// Makes host-to-device copies that neither wait for the compute stream nor block it.
///
/// The bytes are copied to pinned memory, sent on a second stream to a staging ("landing") buffer on the GPU,
/// and then copied to their tensor in order on the compute stream. They cannot go straight to the tensor,
/// because queued kernels may still be using its memory block. The buffers are double-buffered, so the host
/// waits only if it is a whole buffer ahead of the GPU.
class Uploader {
 public:
  explicit Uploader(cudaStream_t kernels) : kernels_(kernels) {}

  /// Queues a copy to the GPU. The caller may reuse the `host` memory as soon as this returns.
  void upload(std::byte* device, const std::byte* host, std::size_t bytes);

  /// Starts a copy from already pinned memory straight to its tensor, without staging. The copy begins once
  /// the kernels that are already queued have run.
  std::unique_ptr<Memory::Transfer> start_direct(int gpu, void* device, const void* pinned,
                                                 std::size_t bytes);

 private:
  // Each buffer holds 8 minutes of 80-band features.
  static constexpr std::size_t capacity = std::size_t{16} << 20U;

  struct Buffer {
    PinnedBytes pinned = make_pinned_bytes(capacity);
    DeviceBytes landing = make_device_bytes(capacity);
    Event drained = make_event();
  };

  void send(std::byte* device, const std::byte* host, std::size_t bytes);
  void swap_buffers();

  cudaStream_t kernels_;
  Stream copies_ = make_stream();
  Event landed_ = make_event();
  std::array<Buffer, 2> buffers_;  // The first buffer is being filled while the second drains.
  std::size_t used_ = 0;
};

}  // namespace asr::cuda
