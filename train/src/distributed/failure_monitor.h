#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "asr/core/error.h"
#include "asr/core/function_ref.h"
#include "asr/core/stopwatch.h"

namespace asr {

/// Thrown in a replica that is healthy itself, but cannot reach the others. The message may be empty.
class PeerUnreachable : public Error {
 public:
  explicit PeerUnreachable(const std::string& message) : Error(ErrorKind::network, message) {}
};

/// Finds out why a data-parallel job is failing. The first replica to fail or time out triggers the monitor,
/// which ends every wait. Each replica that is still running then reports its status, so one that reports
/// none has hung. Thread-safe.
class FailureMonitor {
 public:
  struct RankStatus {
    bool failed;  ///< False if the rank had finished, or had only lost contact with the others.
    /// The rank's own error, or what it knows about a broken link. Its message is empty if there is neither.
    Error error{""};
  };

  /// `places` gives the location of each rank, such as "cuda:1".
  FailureMonitor(std::vector<std::string> places, double timeout_seconds);

  /// Polls `done` until it returns true. Throws PeerUnreachable if the monitor is triggered first. The
  /// timeout also triggers the monitor.
  void wait_until(FunctionRef<bool()> done);

  /// Makes waits spin for their first second, which suits the short steps of GPUs. By default a wait sleeps
  /// between polls, and leaves its core to the data loader.
  void spin_while_waiting() { spins_ = true; }

  void trigger() { triggered_ = true; }
  /// Triggers the monitor if no replica has polled in `wait_until` for the whole timeout, as happens when all
  /// of them hang. One watchdog thread should call it often.
  void trigger_if_all_are_idle();
  bool triggered() const { return triggered_; }
  /// Returns how long to wait for the ranks' statuses after the monitor is triggered.
  double grace_seconds() const;

  void set_status(int rank, RankStatus status);
  /// Records how many all-reduces a rank has launched on its GPU. A pending all-reduce can block a healthy
  /// rank inside the driver, so among unresponsive ranks, those that have launched the fewest are blamed.
  void set_progress(int rank, std::int64_t all_reduces);
  std::int64_t progress_of(int rank) const;
  std::optional<RankStatus> status_of(int rank) const;
  bool has_all_statuses() const;

  /// Returns the job's error, which names the rank at fault and the remedy.
  Error diagnosis() const;
  /// Returns a name such as "rank 1 (cuda:1)".
  std::string name_of(int rank) const;

 private:
  std::string name_unresponsive_ranks() const;
  /// Returns the distinct errors of the ranks whose `failed` flag has this value. An error names its rank,
  /// unless every rank has reported it.
  std::vector<Error> distinct_errors(bool failed) const;

  std::vector<std::string> places_;
  double timeout_seconds_;
  std::atomic<bool> triggered_ = false;
  std::atomic<bool> spins_ = false;
  std::atomic<bool> had_activity_ = false;
  double idle_seconds_ = 0;  // Only the watchdog thread uses this and `since_watched_`.
  Stopwatch since_watched_;
  mutable std::mutex mutex_;
  std::vector<std::int64_t> progress_;
  std::vector<std::optional<RankStatus>> statuses_;
};

}  // namespace asr
