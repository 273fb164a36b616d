#include "cuda/uploader.h"

#include <algorithm>
#include <cstring>

#include "asr/core/units.h"

namespace asr::cuda {
namespace {

// Smaller copies, such as lengths and labels, take less time than synchronising two streams would.
constexpr std::size_t worth_a_second_stream = std::size_t{64} << 10U;

void require_copy(cudaError_t status) { require_cuda(status, "copy to the GPU"); }

class DirectTransfer final : public Memory::Transfer {
 public:
  DirectTransfer(int gpu, cudaStream_t kernels, Event done)
      : gpu_(gpu), kernels_(kernels), done_(std::move(done)) {}
  DirectTransfer(const DirectTransfer&) = delete;
  DirectTransfer& operator=(const DirectTransfer&) = delete;
  ~DirectTransfer() override { cudaEventSynchronize(done_.get()); }

  void precede_queued_work() override {
    require_copy(cudaSetDevice(gpu_));
    require_copy(cudaStreamWaitEvent(kernels_, done_.get(), 0));
  }

 private:
  int gpu_;
  cudaStream_t kernels_;
  Event done_;
};

}  // namespace

std::unique_ptr<Memory::Transfer> Uploader::start_direct(int gpu, void* device, const void* pinned,
                                                         std::size_t bytes) {
  Event event = make_event();
  require_copy(cudaEventRecord(event.get(), kernels_));
  require_copy(cudaStreamWaitEvent(copies_.get(), event.get(), 0));
  require_copy(cudaMemcpyAsync(device, pinned, bytes, cudaMemcpyHostToDevice, copies_.get()));
  require_copy(cudaEventRecord(event.get(), copies_.get()));
  return std::make_unique<DirectTransfer>(gpu, kernels_, std::move(event));
}

void Uploader::upload(std::byte* device, const std::byte* host, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    if (used_ == capacity) swap_buffers();
    const std::size_t piece = std::min(bytes - done, capacity - used_);
    send(device + done, host + done, piece);
    used_ += round_up(piece, Memory::alignment);
    done += piece;
  }
}

void Uploader::send(std::byte* device, const std::byte* host, std::size_t bytes) {
  std::byte* pinned = buffers_[0].pinned.get() + used_;
  std::memcpy(pinned, host, bytes);
  if (bytes < worth_a_second_stream) {
    require_copy(cudaMemcpyAsync(device, pinned, bytes, cudaMemcpyHostToDevice, kernels_));
    return;
  }
  std::byte* landing = buffers_[0].landing.get() + used_;
  require_copy(cudaMemcpyAsync(landing, pinned, bytes, cudaMemcpyHostToDevice, copies_.get()));
  require_copy(cudaEventRecord(landed_.get(), copies_.get()));
  require_copy(cudaStreamWaitEvent(kernels_, landed_.get(), 0));
  require_copy(cudaMemcpyAsync(device, landing, bytes, cudaMemcpyDeviceToDevice, kernels_));
}

void Uploader::swap_buffers() {
  require_copy(cudaEventRecord(buffers_[0].drained.get(), kernels_));
  std::swap(buffers_[0], buffers_[1]);
  require_copy(cudaEventSynchronize(buffers_[0].drained.get()));
  used_ = 0;
}

}  // namespace asr::cuda
