#include "cuda/uploader.h"

#include <algorithm>
#include <cstring>

#include "asr/core/memory.h"
#include "asr/core/units.h"

namespace asr::cuda {
namespace {

// Lengths and labels cross faster than two streams can be joined.
constexpr std::size_t worth_a_second_stream = std::size_t{64} << 10U;

void require_copy(cudaError_t status) { require_cuda(status, "copy to the GPU"); }

}  // namespace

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
