#pragma once

// asr looks up NVIDIA's functions in the real libraries. Those that need a GPU are replaced by stand-ins
// (fakes). Descriptors stay real, and the stand-ins read them back through cuDNN's getters.

#include <cuda_runtime_api.h>

#include <map>
#include <string>

#include "simulated_gpu/streams.h"

namespace asr::sim {

using StandIns = std::map<std::string, void*>;

/// The cast checks the stand-in against the signature in NVIDIA's header.
#define ASR_STAND_IN(name, function) \
  {#name, reinterpret_cast<void*>(static_cast<decltype(&::name)>(function))}

StandIns driver_stand_ins();
StandIns cublas_stand_ins();
StandIns cudnn_stand_ins();
StandIns convolution_stand_ins();
StandIns rnn_stand_ins();
StandIns nccl_stand_ins();

/// Aborts if a collective has been launched on only some of this process's GPUs. A real cudaMalloc or
/// cudaFree could then deadlock, by waiting for that collective while holding a lock that its missing launch
/// needs.
void demand_no_half_launched_collective();
/// Waits, as cudaFree does, until the current GPU has no collective in progress, which may be forever.
void wait_for_collectives();

/// The state behind a simulated cuBLAS, cuDNN or NCCL handle.
class Handle {
 public:
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  /// Allocates device memory for the library itself, outside any memory pool. False if there is no room.
  bool take_memory(std::size_t bytes);
  void set_stream(cudaStream_t stream) { stream_ = stream; }
  void launch(const Work& cost, std::function<void()> work) const;

 private:
  int card_ = current_card();
  cudaStream_t stream_ = nullptr;
  std::vector<void*> memory_;
};

}  // namespace asr::sim
