#include "distributed/failure_monitor.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <thread>

namespace asr {
namespace {

// Returns the time since the last poll, capped at a quarter of a second. A longer gap means that the job was
// suspended, for example by Ctrl-Z, which must not count towards the timeout.
double awake_seconds(Stopwatch& since_poll) { return std::min(since_poll.lap(), 0.25); }

std::string list_of(const std::vector<std::string>& items, std::size_t limit, std::string_view separator) {
  std::string list;
  for (std::size_t i = 0; i < std::min(items.size(), limit); ++i)
    list.append(i > 0 ? separator : "").append(items[i]);
  return items.size() > limit ? fmt::format("{} and {} more", list, items.size() - limit) : list;
}

}  // namespace

FailureMonitor::FailureMonitor(std::vector<std::string> places, double timeout_seconds)
    : places_(std::move(places)),
      timeout_seconds_(timeout_seconds),
      progress_(places_.size(), -1),
      statuses_(places_.size()) {}

void FailureMonitor::wait_until(FunctionRef<bool()> done) {
  const double spin_seconds = spins_ ? 1 : 0;
  Stopwatch clock;
  for (double waited = 0;; waited += awake_seconds(clock)) {
    had_activity_ = true;
    if (done()) return;
    if (waited > timeout_seconds_) trigger();
    if (triggered()) throw PeerUnreachable("");
    if (waited < spin_seconds) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(waited < 1 ? 30 : 200));
    }
  }
}

void FailureMonitor::trigger_if_all_are_idle() {
  idle_seconds_ += awake_seconds(since_watched_);
  if (had_activity_.exchange(false)) idle_seconds_ = 0;
  if (idle_seconds_ > timeout_seconds_) trigger();
}

double FailureMonitor::grace_seconds() const { return std::min(timeout_seconds_, 4.0); }

void FailureMonitor::set_status(int rank, RankStatus status) {
  const std::scoped_lock lock(mutex_);
  statuses_.at(rank) = std::move(status);
}

void FailureMonitor::set_progress(int rank, std::int64_t all_reduces) {
  const std::scoped_lock lock(mutex_);
  progress_.at(rank) = all_reduces;
}

std::int64_t FailureMonitor::progress_of(int rank) const {
  const std::scoped_lock lock(mutex_);
  return progress_.at(rank);
}

std::optional<FailureMonitor::RankStatus> FailureMonitor::status_of(int rank) const {
  const std::scoped_lock lock(mutex_);
  return statuses_.at(rank);
}

bool FailureMonitor::has_all_statuses() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(statuses_, &std::optional<RankStatus>::has_value);
}

std::string FailureMonitor::name_of(int rank) const {
  return fmt::format("rank {} ({})", rank, places_.at(rank));
}

std::string FailureMonitor::name_unresponsive_ranks() const {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::vector<std::string> names;
  for (int rank = 0; rank < std::ssize(statuses_); ++rank) {
    if (statuses_[rank] || progress_[rank] > least) continue;
    if (progress_[rank] < least) names.clear();
    least = progress_[rank];
    names.push_back(name_of(rank));
  }
  return list_of(names, 8, ", ");
}

std::vector<Error> FailureMonitor::distinct_errors(bool failed) const {
  std::vector<Error> errors;
  std::set<std::string> seen{""};
  for (int rank = 0; rank < std::ssize(statuses_); ++rank) {
    const std::optional<RankStatus>& own = statuses_[rank];
    if (!own || own->failed != failed) continue;
    const std::string text = own->error.what();
    if (!seen.insert(text).second) continue;
    const bool everywhere = std::ranges::all_of(statuses_, [&](const std::optional<RankStatus>& other) {
      return other && other->error.what() == text;
    });
    errors.push_back(everywhere ? own->error : own->error.at(name_of(rank)));
  }
  return errors;
}

Error FailureMonitor::diagnosis() const {
  const std::scoped_lock lock(mutex_);
  if (const std::vector<Error> errors = distinct_errors(true); !errors.empty()) return errors.front();

  // One rank's broken link breaks the links of the others, so any of these errors may show the cause.
  std::vector<std::string> links;
  for (const Error& error : distinct_errors(false)) links.emplace_back(error.what());
  const std::string resume = "repeat the run to resume from the last checkpoint";
  const std::string silent = name_unresponsive_ranks();
  if (!links.empty())
    return {ErrorKind::network, (silent.empty() ? "" : silent + " is gone; ") + list_of(links, 4, "; "),
            resume};
  if (!silent.empty()) {
    return {ErrorKind::network, fmt::format("{} did not answer within {:g} s", silent, timeout_seconds_),
            resume + ", and if the rank was only slow, raise the timeout", "tower_timeout"};
  }
  return {
      ErrorKind::network,
      fmt::format("every rank answers, but their exchange did not finish within {:g} s", timeout_seconds_),
      "check the links between them, on GPUs with NCCL_DEBUG=WARN, and " + resume};
}

}  // namespace asr
