#pragma once

// The simulated GPU: a strict test double for the CUDA runtime, cuBLAS, cuDNN and NCCL. Whatever the real
// ones document as wrong ends the process with a message. docs/gpu.md says what it can and cannot show.

#include <cstddef>
#include <mutex>
#include <string>
#include <vector>

namespace asr::sim {

constexpr int fault_status = 70;

/// The machine to simulate. A process takes it from ASR_SIMULATED_GPU, such as "memory_mib=6144
/// capability=75".
struct Card {
  long count = 1;
  long memory_mib = 16384;
  long taken_mib = 0;  ///< By other processes.
  long capability = 90;
  long newest_code = 120;  ///< The newest architecture that the program was compiled for.
  long driver = 13000;     ///< The newest CUDA that it runs; 0 for no driver.
  long cudnn_version = 91900;
  long cudnn_cuda_version = 0;    ///< The CUDA that cuDNN is for; 0 for the right one.
  long cudnn_parts_differ = 0;    ///< Its sub-libraries come from another release.
  long failing_algorithms = 0;    ///< Bit n makes convolution algorithm n fail when it is run.
  long greedy_workspace_mib = 2;  ///< What the best convolution algorithm asks for.
  long reverse = 0;               ///< Blocks and threads run last to first.
  long swap_gates = 0;            ///< A planted fault: callers are told wrongly where two LSTM gates lie.
  long lstm_fixed_mib = 8;        ///< Of an LSTM's workspace, for each direction, whatever the batch.
  long refuses_bf16_lstm = 0;     ///< cuDNN refuses it: 1 when the layer is described, 2 when it is run.
  long lstm_fault = 0;            ///< Running an LSTM: 1 leaves a sticky error, 2 kills the process.

  long troubled_card = 0;     ///< The one that has the troubles below, each of which is -1 for never.
  long link_fails_at = -1;    ///< At its collective of this number, NCCL reports an error.
  long link_hangs_at = -1;    ///< Or waits for ever.
  long link_drops_at = -1;    ///< Or reports success, and writes nothing.
  long kernel_hangs_at = -1;  ///< Its launch of this number never ends.
};

/// Change it only while no context exists.
Card& card();

/// The cards that CUDA_VISIBLE_DEVICES leaves, in the order of their device numbers.
std::vector<int> visible_cards();
/// That of device 0, which a thread uses until it selects one.
int default_card();
/// That of the calling thread's current device.
int& current_card();

/// Held around any use of the simulation's state, so one thread at a time runs queued work.
class Exclusive {
  static inline std::recursive_mutex mutex;
  std::scoped_lock<std::recursive_mutex> lock_{mutex};
};

struct Counters {
  long allocations = 0;          ///< Calls of cudaMalloc.
  long host_waits = 0;           ///< Times that the host had to wait for the device.
  long launches = 0;             ///< Of kernels and of library calls.
  long second_stream_bytes = 0;  ///< Copied by a stream that only crosses the bus.
  long uploaded_bytes = 0;
  long downloaded_bytes = 0;
  long copied_bytes = 0;    ///< Within the device, by copies and fills.
  long transfers = 0;       ///< Copies and fills of every kind.
  int last_algorithm = -1;  ///< Of a convolution.
};
Counters& counters();

[[noreturn]] void fault(const std::string& what);

inline void demand(bool condition, const char* what) {
  if (!condition) fault(what);
}

}  // namespace asr::sim
