#pragma once

// What the queued work would cost an H100, on paper. docs/gpu.md describes the model.

namespace asr::sim {

/// TFLOP/s, as the model assumes them.
namespace rate {
constexpr double library_bf16 = 600;
constexpr double library_tf32 = 300;
constexpr double library_f32 = 50;
constexpr double own_tensor_cores = 200;
constexpr double own_f32 = 22;
constexpr double narrow_convolution = 200;     // under 64 input channels in a group
constexpr double degenerate_convolution = 10;  // under 8, which tensor cores cannot use
}  // namespace rate

/// One launch, fill or copy.
struct Work {
  double bytes = 0;  ///< Of device memory: each byte that it reads, once, and each that it writes, once.
  double flops = 0;  ///< In matrix multiplications and convolutions.
  bool on_tensor_cores = false;
  double tflops_per_second = rate::own_f32;
  double serial_steps = 0;  ///< Frames that an LSTM takes one after another.
};

struct Ledger {
  double bytes = 0;
  double flops = 0;
  double tensor_core_flops = 0;
  double device_seconds = 0;
  long launches = 0;  ///< With fills and copies.

  /// The longer of the device's time and the host's time to launch.
  double model_seconds() const;
  Ledger operator-(const Ledger& earlier) const;
};

/// The totals since the process began.
Ledger ledger();
void charge(const Work& work);

/// While one lives, work is charged but not executed, device memory takes no room, and downloads give zeros.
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
