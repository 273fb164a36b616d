#pragma once

#include <chrono>
#include <thread>

namespace asr::kernels::cpu {

/// OpenMP's threads busy-wait at barriers. That is fastest on an idle machine, but very slow on a busy one,
/// where a spinning thread uses up its time slice while the thread that it waits for is not running. This
/// class measures how long the threads wait for cores, and makes them sleep instead of spin under contention.
class SpinControl {
 public:
  explicit SpinControl(int threads) : threads_(threads) {}

  /// Call this often, outside any parallel region. It measures only every few tens of milliseconds.
  void update();
  /// Whether the caller should run the whole kernel on its own thread. Waking a thread on a busy core takes
  /// longer than a short kernel does, and with only two threads long kernels gain too little.
  bool prefers_one_thread() const { return threads_ == 2 && idle_team_.joinable(); }

 private:
  using Clock = std::chrono::steady_clock;

  int threads_;
  Clock::time_point last_look_;
  Clock::time_point last_contention_;
  int contended_intervals_ = 0;  // consecutive intervals with contention
  // libgomp reads its spin count only at start-up, but almost stops spinning while it has more threads than
  // there are cores. This thread keeps an extra, idle OpenMP team alive to trigger that.
  std::jthread idle_team_;
};

}  // namespace asr::kernels::cpu
