#pragma once

// The simulated GPU: a strict test double for the CUDA runtime, cuBLAS and cuDNN. Whatever the real ones
// document as wrong ends the process with a message. docs/gpu.md says what it can and cannot show.

#include <cstddef>
#include <string>

namespace asr::sim {

constexpr int fault_status = 70;

/// The machine to simulate. A process takes it from ASR_SIMULATED_GPU, such as "memory_mib=6144
/// capability=75".
struct Card {
  long count = 1;
  long memory_mib = 16384;
  long taken_mib = 0;  ///< By other processes.
  long capability = 90;
  long driver = 13000;  ///< The newest CUDA that it runs; 0 for no driver.
  long cudnn_version = 91900;
  long cudnn_cuda_version = 0;    ///< The CUDA that cuDNN is for; 0 for the right one.
  long cudnn_parts_differ = 0;    ///< Its sub-libraries come from another release.
  long failing_algorithms = 0;    ///< Bit n makes convolution algorithm n fail when it is run.
  long greedy_workspace_mib = 2;  ///< What the best convolution algorithm asks for.
  long reverse = 0;               ///< Blocks and threads run last to first.
  long swap_gates = 0;            ///< A planted fault: callers are told wrongly where two LSTM gates lie.
};

/// Change it only while no context exists.
Card& card();

struct Counters {
  long allocations = 0;          ///< Calls of cudaMalloc.
  long host_waits = 0;           ///< Times that the host had to wait for the device.
  long launches = 0;             ///< Of kernels and of library calls.
  long second_stream_bytes = 0;  ///< Copied by a stream that only crosses the bus.
  int last_algorithm = -1;       ///< Of a convolution.
};
Counters& counters();

[[noreturn]] void fault(const std::string& what);

inline void demand(bool condition, const char* what) {
  if (!condition) fault(what);
}

}  // namespace asr::sim
