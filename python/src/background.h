#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "asr/core/function_ref.h"
#include "asr/importers/download.h"
#include "bindings.h"

namespace asr::python {

/// Runs long work on a thread of its own, without the GIL. The calling thread meanwhile handles signals and
/// runs the work's Python callbacks. If either raises, the work is asked to stop, and the exception is raised
/// once it has.
///
/// OpenMP's threads end with the work's thread, so the process can still fork afterwards.
class Background {
 public:
  /// Call this with the GIL, and only once.
  void run(FunctionRef<void()> work);
  /// For when Python exits: stops the work of all other threads, which then never take the GIL again.
  static void end_all();

  /// The rest is for the work's threads.
  std::stop_token stop() const { return stop_.get_token(); }
  void throw_if_stopped() const;
  /// Waits until the calling thread has run the callback, with the GIL. After a stop, callbacks are skipped.
  void call(FunctionRef<void()> callback);
  /// Passes seconds of audio to a Python function, unless that is None.
  std::function<void(double)> reporting_to(nb::handle progress);
  /// Shows downloads on standard error, as the command line does, and ends them after a stop.
  DownloadObserver downloads() const;

 private:
  /// Waits a moment for a callback or for the work's end. Returns false once the work has ended.
  bool wait();
  void run_callback();
  [[noreturn]] void stop_and_sleep_forever(std::unique_lock<std::mutex>& lock);

  std::stop_source stop_;
  std::mutex caller_mutex_;  // held by the one thread whose callback waits
  std::mutex mutex_;
  std::condition_variable changed_;
  const FunctionRef<void()>* callback_ = nullptr;
  bool is_finished_ = false;
  std::exception_ptr raised_;
};

}  // namespace asr::python
