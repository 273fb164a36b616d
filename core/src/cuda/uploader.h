#pragma once

#include <array>

#include "asr/core/cuda_resources.h"
#include "asr/core/memory.h"

namespace asr::cuda {

/// Host-to-device copies that neither wait for the kernels' stream nor hold it up.
///
/// Bytes go to pinned memory, cross the bus on a second stream to a landing area, and move from there in the
/// kernels' order. They cannot cross straight to their tensor, whose block queued kernels may still be using.
/// One buffer fills while the other drains, so the host waits only if it is a whole buffer ahead.
class Uploader {
 public:
  explicit Uploader(cudaStream_t kernels) : kernels_(kernels) {}

  /// `host` may be reused at once.
  void upload(std::byte* device, const std::byte* host, std::size_t bytes);

  /// From memory that is pinned already, straight to its tensor, once the kernels that are queued now have
  /// run.
  std::unique_ptr<Memory::Transfer> start_direct(int gpu, void* device, const void* pinned,
                                                 std::size_t bytes);

 private:
  static constexpr std::size_t capacity = std::size_t{16} << 20U;  // 8 minutes of 80-band features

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
  std::array<Buffer, 2> buffers_;  // the first is filling
  std::size_t used_ = 0;
};

}  // namespace asr::cuda
