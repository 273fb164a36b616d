#pragma once

// The simulated GPU: a strict test double for the CUDA runtime, cuBLAS, cuDNN and NCCL. Any use that the real
// libraries document as wrong aborts the process with a message (a "fault"). docs/gpu.md says what it can and
// cannot show.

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
  long taken_mib = 0;  ///< Memory that other processes are using.
  long capability = 90;
  long newest_code = 120;  ///< The newest architecture that the program was compiled for.
  long driver = 13000;     ///< The newest CUDA version that the driver supports; 0 for no driver.
  long cudnn_version = 91900;
  long cudnn_cuda_version = 0;    ///< The CUDA version that cuDNN was built for; 0 for the matching one.
  long cudnn_parts_differ = 0;    ///< If set, cuDNN's sub-libraries come from another release.
  long failing_algorithms = 0;    ///< Bit n makes convolution algorithm n fail when it is run.
  long greedy_workspace_mib = 2;  ///< The workspace that the best convolution algorithm needs.
  long reverse = 0;               ///< If set, blocks and threads run from last to first.
  long swap_gates = 0;            ///< A planted fault: cuDNN reports two LSTM gates' addresses swapped.
  long lstm_fixed_mib = 8;        ///< The batch-independent part of an LSTM's workspace, per direction.
  long refuses_bf16_lstm = 0;     ///< cuDNN refuses a bf16 LSTM: 1 when it is described, 2 when it is run.
  long lstm_fault = 0;  ///< A planted fault when an LSTM runs: 1 leaves a sticky error, 2 kills the process.

  long troubled_card = 0;     ///< The GPU that suffers the failures below. For each, -1 means never.
  long link_fails_at = -1;    ///< The index of the collective at which NCCL reports an error.
  long link_hangs_at = -1;    ///< The index of the collective at which NCCL hangs.
  long link_drops_at = -1;    ///< The index of the collective that reports success but writes nothing.
  long kernel_hangs_at = -1;  ///< The index of the kernel launch that never finishes.
};

/// The simulated machine's settings. Change them only while no context exists.
Card& card();

/// The physical GPUs that CUDA_VISIBLE_DEVICES leaves visible, in the order of their device numbers.
std::vector<int> visible_cards();
/// The physical GPU behind device 0, which a thread uses until it selects another.
int default_card();
/// The physical GPU behind the calling thread's current device.
int& current_card();

/// The simulator's global lock. It is held around any use of its state, so one thread at a time runs queued
/// work.
class Exclusive {
  static inline std::recursive_mutex mutex;
  std::scoped_lock<std::recursive_mutex> lock_{mutex};
};

struct Counters {
  long allocations = 0;          ///< Calls of cudaMalloc.
  long host_waits = 0;           ///< Times that the host had to wait for the device.
  long launches = 0;             ///< Kernel launches and library calls.
  long second_stream_bytes = 0;  ///< Bytes copied by a stream that does only host-device transfers.
  long uploaded_bytes = 0;
  long downloaded_bytes = 0;
  long copied_bytes = 0;    ///< Bytes copied or filled within the device.
  long transfers = 0;       ///< The number of copies and fills of every kind.
  int last_algorithm = -1;  ///< The algorithm of the last cuDNN convolution.
};
Counters& counters();

[[noreturn]] void fault(const std::string& what);

inline void demand(bool condition, const char* what) {
  if (!condition) fault(what);
}

}  // namespace asr::sim
