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

/// Thrown to a tower that is sound itself, but cannot reach the others. The message may be empty.
class CutOff : public Error {
 public:
  using Error::Error;
};

/// Finds out why a job is ending. The first tower to fail or to tire of waiting opens it. That ends every
/// wait, so each tower that can still move makes a statement, and one that makes none has stalled.
/// Thread-safe.
class Inquest {
 public:
  struct Statement {
    bool failed;       ///< Or else it was cut off, or had finished.
    std::string text;  ///< Its error, or what it knows of the link.
  };

  /// `places` tells where each rank is, such as "cuda:1".
  Inquest(std::vector<std::string> places, double timeout_seconds);

  /// Polls `done`. Throws CutOff if the inquest opens first, and opens it after the timeout.
  void wait_until(FunctionRef<bool()> done);

  /// For GPUs, whose steps are short. Otherwise a wait sleeps between polls, and leaves its core to the
  /// loader.
  void spin_while_waiting() { spins_ = true; }

  void open() { opened_ = true; }
  /// For one watcher to call often, since no tower may be left in a wait to notice the timeout.
  void open_if_all_are_still();
  bool opened() const { return opened_; }
  /// How long statements are waited for.
  double grace_seconds() const;

  void hear(int rank, Statement statement);
  /// The sums that a rank has launched on its GPU. One of those can block its thread inside the driver, so
  /// among the silent ranks, those that have launched fewest are holding up the rest.
  void hear_progress(int rank, std::int64_t sums);
  std::int64_t progress_of(int rank) const;
  std::optional<Statement> statement_of(int rank) const;
  bool heard_all() const;

  /// One line, with the rank at fault and the cure.
  std::string verdict() const;
  /// "rank 1 (cuda:1)".
  std::string name_of(int rank) const;

 private:
  std::string name_the_silent() const;
  /// What the ranks that failed, or the others, have said; each text once.
  std::vector<std::string> quote(bool failed) const;

  std::vector<std::string> places_;
  double timeout_seconds_;
  std::atomic<bool> opened_ = false;
  std::atomic<bool> spins_ = false;
  std::atomic<bool> stirred_ = false;
  double still_seconds_ = 0;  // the watcher's own
  Stopwatch since_watched_;
  mutable std::mutex mutex_;
  std::vector<std::int64_t> progress_;
  std::vector<std::optional<Statement>> statements_;
};

}  // namespace asr
