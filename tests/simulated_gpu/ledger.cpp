#include "simulated_gpu/ledger.h"

#include <algorithm>

#include "simulated_gpu/card.h"

namespace asr::sim {
namespace {

constexpr double bytes_per_second = 2.5e12;
constexpr double seconds_between_kernels = 2e-6;
constexpr double host_seconds_per_launch = 3.5e-6;
constexpr double seconds_per_lstm_frame = 10e-6;

Ledger totals;

}  // namespace

double Ledger::model_seconds() const {
  return std::max(device_seconds, static_cast<double>(launches) * host_seconds_per_launch);
}

Ledger Ledger::operator-(const Ledger& earlier) const {
  return {bytes - earlier.bytes, flops - earlier.flops, tensor_core_flops - earlier.tensor_core_flops,
          device_seconds - earlier.device_seconds, launches - earlier.launches};
}

Ledger ledger() {
  const Exclusive lock;
  return totals;
}

void charge(const Work& work) {
  const Exclusive lock;
  totals.bytes += work.bytes;
  totals.flops += work.flops;
  totals.tensor_core_flops += work.on_tensor_cores ? work.flops : 0;
  totals.device_seconds +=
      std::max(work.bytes / bytes_per_second, work.flops / (work.tflops_per_second * 1e12)) +
      (work.serial_steps * seconds_per_lstm_frame) + seconds_between_kernels;
  ++totals.launches;
}

}  // namespace asr::sim
