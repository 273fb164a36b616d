#pragma once

#include <chrono>
#include <thread>

namespace asr::kernels::cpu {

/// OpenMP's threads spin while they wait for each other. That is fastest on an idle machine, and ruinous on a
/// busy one, where a spinning thread uses up its turn while the one that it waits for is not running. This
/// watches how long the team waits for cores, and makes its threads sleep instead while that is long.
class SpinControl {
 public:
  explicit SpinControl(int threads) : threads_(threads) {}

  /// Call often, outside any parallel region. It looks only every few tens of milliseconds.
  void update();
  /// Whether the caller had better do all of a kernel's parts itself. Waking a thread on a busy core takes
  /// longer than a short kernel does, and a team of two has too little to gain on the long ones.
  bool prefers_one_thread() const { return threads_ == 2 && idle_team_.joinable(); }

 private:
  using Clock = std::chrono::steady_clock;

  int threads_;
  Clock::time_point last_look_;
  Clock::time_point last_contention_;
  int contended_intervals_ = 0;  // in a row
  // libgomp reads its spin count only at start-up, but all but stops spinning while it has more threads than
  // there are cores. This thread holds an idle team, which makes that so.
  std::jthread idle_team_;
};

}  // namespace asr::kernels::cpu
