#pragma once

// The product looks up NVIDIA's functions in the real libraries. Those that need a device are
// answered with stand-ins; descriptors stay real, and the stand-ins read them back through cuDNN's getters.

#include <cuda_runtime_api.h>

#include <map>
#include <string>

#include "simulated_gpu/streams.h"

namespace asr::sim {

using StandIns = std::map<std::string, void*>;

/// The cast holds the stand-in to the real header's signature.
#define ASR_STAND_IN(name, function) \
  {#name, reinterpret_cast<void*>(static_cast<decltype(&::name)>(function))}

StandIns driver_stand_ins();
StandIns cublas_stand_ins();
StandIns cudnn_stand_ins();
StandIns convolution_stand_ins();
StandIns rnn_stand_ins();
StandIns nccl_stand_ins();

/// For cudaMalloc and cudaFree, which may wait for another card's collective while holding a lock that its
/// missing launch needs.
void demand_no_half_launched_collective();
/// For cudaFree: until the current card has none under way, which may be for ever.
void wait_for_collectives();

/// What a library keeps in a handle.
class Handle {
 public:
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  /// Takes device memory outside anybody's pool. False if there is no room.
  bool take_memory(std::size_t bytes);
  void set_stream(cudaStream_t stream) { stream_ = stream; }
  void launch(const Work& cost, std::function<void()> work) const;

 private:
  int card_ = current_card();
  cudaStream_t stream_ = nullptr;
  std::vector<void*> memory_;
};

}  // namespace asr::sim
