#include "towers/inquest.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <thread>

namespace asr {
namespace {

// A longer gap between two polls means that we were suspended, as a whole job is by Ctrl-Z.
double awake_seconds(Stopwatch& since_poll) { return std::min(since_poll.lap(), 0.25); }

std::string list_of(const std::vector<std::string>& items, std::size_t most, std::string_view separator) {
  std::string list;
  for (std::size_t i = 0; i < std::min(items.size(), most); ++i)
    list.append(i > 0 ? separator : "").append(items[i]);
  return items.size() > most ? fmt::format("{} and {} more", list, items.size() - most) : list;
}

}  // namespace

Inquest::Inquest(std::vector<std::string> places, double timeout_seconds)
    : places_(std::move(places)),
      timeout_seconds_(timeout_seconds),
      progress_(places_.size(), -1),
      statements_(places_.size()) {}

void Inquest::wait_until(FunctionRef<bool()> done) {
  const double spin_seconds = spins_ ? 1 : 0;
  Stopwatch clock;
  for (double waited = 0;; waited += awake_seconds(clock)) {
    stirred_ = true;
    if (done()) return;
    if (waited > timeout_seconds_) open();
    if (opened()) throw CutOff("");
    if (waited < spin_seconds) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(waited < 1 ? 30 : 200));
    }
  }
}

void Inquest::open_if_all_are_still() {
  still_seconds_ += awake_seconds(since_watched_);
  if (stirred_.exchange(false)) still_seconds_ = 0;
  if (still_seconds_ > timeout_seconds_) open();
}

double Inquest::grace_seconds() const { return std::min(timeout_seconds_, 4.0); }

void Inquest::hear(int rank, Statement statement) {
  const std::scoped_lock lock(mutex_);
  statements_.at(rank) = std::move(statement);
}

void Inquest::hear_progress(int rank, std::int64_t sums) {
  const std::scoped_lock lock(mutex_);
  progress_.at(rank) = sums;
}

std::int64_t Inquest::progress_of(int rank) const {
  const std::scoped_lock lock(mutex_);
  return progress_.at(rank);
}

std::optional<Inquest::Statement> Inquest::statement_of(int rank) const {
  const std::scoped_lock lock(mutex_);
  return statements_.at(rank);
}

bool Inquest::heard_all() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::all_of(statements_, &std::optional<Statement>::has_value);
}

std::string Inquest::name_of(int rank) const { return fmt::format("rank {} ({})", rank, places_.at(rank)); }

std::string Inquest::name_the_silent() const {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  std::vector<std::string> names;
  for (int rank = 0; rank < std::ssize(statements_); ++rank) {
    if (statements_[rank] || progress_[rank] > least) continue;
    if (progress_[rank] < least) names.clear();
    least = progress_[rank];
    names.push_back(name_of(rank));
  }
  return list_of(names, 8, ", ");
}

std::vector<std::string> Inquest::quote(bool failed) const {
  std::vector<std::string> quotes;
  std::set<std::string> said{""};
  for (int rank = 0; rank < std::ssize(statements_); ++rank) {
    const std::optional<Statement>& own = statements_[rank];
    if (!own || own->failed != failed || !said.insert(own->text).second) continue;
    const bool everywhere = std::ranges::all_of(statements_, [&](const std::optional<Statement>& other) {
      return other && other->text == own->text;
    });
    quotes.push_back(everywhere ? own->text : name_of(rank) + ": " + own->text);
  }
  return quotes;
}

std::string Inquest::verdict() const {
  const std::scoped_lock lock(mutex_);
  if (const std::vector<std::string> errors = quote(true); !errors.empty()) return errors.front();

  // One rank's broken link breaks the others', and any of them may be the cause.
  const std::string link = list_of(quote(false), 4, "; ");
  constexpr std::string_view resume = "The same command resumes from the last checkpoint";
  const std::string silent = name_the_silent();
  if (!link.empty())
    return fmt::format("{}{}. {}", silent.empty() ? "" : silent + " is gone; ", link, resume);
  if (!silent.empty()) {
    return fmt::format("{} did not answer within {:g} s. {}; if it was only slow, raise --tower-timeout",
                       silent, timeout_seconds_, resume);
  }
  return fmt::format(
      "every rank answers, but their exchange did not finish within {:g} s; check the links between them, "
      "and "
      "on GPUs set NCCL_DEBUG=WARN. {}",
      timeout_seconds_, resume);
}

}  // namespace asr
