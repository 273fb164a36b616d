#include "cpu/spin_control.h"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <fstream>
#include <mutex>
#include <utility>

namespace asr::kernels::cpu {
namespace {

// The seconds that this thread has spent runnable but waiting for a core, since its last call.
double seconds_waited() {
  thread_local double earlier = 0;
  double running = 0;
  double waiting = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running >> waiting;
  return 1e-9 * (waiting - std::exchange(earlier, waiting));
}

void hold_idle_team(const std::stop_token& stop, int threads) {
  std::atomic<int> started = 0;  // an empty parallel region would be optimised away
#pragma omp parallel num_threads(threads)
  ++started;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait(lock, stop, [] { return false; });
}

}  // namespace

void SpinControl::update() {
  constexpr std::chrono::milliseconds interval{25};
  constexpr int intervals_to_start = 6;  // so that a short burst of load changes nothing
  constexpr int intervals_to_stay = 2;
  constexpr std::chrono::seconds hold_time{3};
  // The share of time spent waiting that counts as contention. Another busy process on a core causes 0.5; the
  // data loader's bursts cause less.
  constexpr double contended_share = 0.35;

  const Clock::time_point now = Clock::now();
  if (threads_ == 1 || now - last_look_ < interval) return;
  const std::chrono::duration<double> elapsed = now - std::exchange(last_look_, now);
  double longest_wait = 0;
#pragma omp parallel num_threads(threads_) reduction(max : longest_wait)
  longest_wait = seconds_waited();

  contended_intervals_ = longest_wait > contended_share * elapsed.count() ? contended_intervals_ + 1 : 0;
  if (contended_intervals_ >= (idle_team_.joinable() ? intervals_to_stay : intervals_to_start)) {
    last_contention_ = now;
    if (!idle_team_.joinable())
      idle_team_ = std::jthread(hold_idle_team, std::max(omp_get_num_procs() - threads_, 0) + 2);
  } else if (now - last_contention_ > hold_time) {
    idle_team_ = {};
  }
}

}  // namespace asr::kernels::cpu
