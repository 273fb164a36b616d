#pragma once

// A cost model that estimates the time that the queued work would take on an H100. docs/gpu.md describes it.

namespace asr::sim {

/// The throughputs that the cost model assumes, in TFLOP/s.
namespace rate {
constexpr double library_bf16 = 600;
constexpr double library_tf32 = 300;
constexpr double library_f32 = 50;
constexpr double own_tensor_cores = 200;
constexpr double own_f32 = 22;
constexpr double narrow_convolution = 200;     // fewer than 64 input channels per group
constexpr double degenerate_convolution = 10;  // fewer than 8, too few for tensor cores
}  // namespace rate

/// The cost of one kernel launch, fill or copy.
struct Work {
  double bytes = 0;  ///< Device memory traffic. Each byte counts once if read, and once if written.
  double flops = 0;  ///< Only matrix multiplications and convolutions are counted.
  bool on_tensor_cores = false;
  double tflops_per_second = rate::own_f32;
  double serial_steps = 0;  ///< The number of time steps that an LSTM runs one after another.
};

struct Ledger {
  double bytes = 0;
  double flops = 0;
  double tensor_core_flops = 0;
  double device_seconds = 0;
  long launches = 0;  ///< Includes fills and copies.

  /// The estimated time: the longer of the device's time and the host's launch overhead.
  double model_seconds() const;
  Ledger operator-(const Ledger& earlier) const;
};

/// The total cost of all simulated GPU work since the process began.
Ledger ledger();
void charge(const Work& work);

/// While a DryRun exists, work is costed but not executed, device memory takes no host memory, and downloads
/// give zeros.
class DryRun {
 public:
  DryRun() { on = true; }
  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;
  ~DryRun() { on = false; }

  static bool is_on() { return on; }

 private:
  static inline bool on = false;
};

}  // namespace asr::sim
