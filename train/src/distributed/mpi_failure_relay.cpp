#include "distributed/mpi_failure_relay.h"

#include <sstream>
#include <thread>
#include <utility>

#include "asr/core/stopwatch.h"

namespace asr {
namespace {

// The format is a byte for the kind, then the setting, the message and the hint, separated by null bytes.
std::string pack_error(const Error& error) {
  return static_cast<char>(error.kind()) + std::string(error.setting()) + '\0' + error.message() + '\0' +
         error.hint();
}

}  // namespace

MpiFailureRelay::MpiFailureRelay(std::mutex& calls, FailureMonitor& monitor, int rank, int size)
    : calls_(calls), monitor_(monitor), rank_(rank), size_(size) {
  const std::scoped_lock lock(calls_);
  listen();
}

MpiFailureRelay::~MpiFailureRelay() {
  const std::scoped_lock lock(calls_);
  MPI_Cancel(&listening_);
  MPI_Wait(&listening_, MPI_STATUS_IGNORE);
}

void MpiFailureRelay::listen() {
  MPI_Irecv(incoming_.data(), static_cast<int>(incoming_.size()), MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG,
            MPI_COMM_WORLD, &listening_);
}

void MpiFailureRelay::receive() {
  MPI_Status status{};
  for (int arrived = 0; MPI_Test(&listening_, &arrived, &status) == MPI_SUCCESS && arrived != 0; listen()) {
    int length = 0;
    MPI_Get_count(&status, MPI_CHAR, &length);
    const std::string text(incoming_.data(), length);
    if (status.MPI_TAG == triggered) monitor_.set_progress(status.MPI_SOURCE, std::stoll(text));
    if (status.MPI_TAG == unreachable || status.MPI_TAG == failed)
      monitor_.set_status(status.MPI_SOURCE, {status.MPI_TAG == failed, unpack_error(text)});
    claimed_elsewhere_ |= status.MPI_TAG == report_claimed;
    monitor_.trigger();
  }
}

// A long error arrives truncated, so its last fields may be missing.
Error MpiFailureRelay::unpack_error(const std::string& packed) {
  std::istringstream fields(packed);
  const auto kind = static_cast<ErrorKind>(fields.get());
  std::string& setting = settings_.emplace_back();
  std::string message;
  std::string hint;
  for (std::string* field : {&setting, &message, &hint}) std::getline(fields, *field, '\0');
  return {kind, message, hint, setting};
}

void MpiFailureRelay::send_to_all(Tag tag, std::string text) {
  const std::string& kept = sent_.emplace_back(std::move(text));
  for (int to = 0; to < size_; ++to) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (to != rank_ && MPI_Isend(kept.data(), static_cast<int>(std::min(kept.size(), incoming_.size())),
                                 MPI_CHAR, to, tag, MPI_COMM_WORLD, &request) == MPI_SUCCESS)
      MPI_Request_free(&request);
  }
}

void MpiFailureRelay::poll() {
  const std::unique_lock lock(calls_, std::try_to_lock);
  if (!lock)
    return;  // The replica's thread is inside MPI. If it hangs there, the watchdog must not hang too.
  receive();
  if (!monitor_.triggered()) return;
  if (!std::exchange(sent_trigger_, true))
    send_to_all(triggered, std::to_string(monitor_.progress_of(rank_)));
  if (const std::optional<FailureMonitor::RankStatus> own = monitor_.status_of(rank_); own && !sent_status_) {
    send_to_all(own->failed ? failed : unreachable, pack_error(own->error));
    sent_status_ = true;
  }
}

void MpiFailureRelay::poll_until(FunctionRef<bool()> done, double seconds) {
  for (const Stopwatch clock; !done() && clock.seconds() < seconds; poll())
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

bool MpiFailureRelay::claim_report() {
  int first = 0;
  while (first < size_ && !monitor_.status_of(first)) ++first;
  poll_until([&] { return first == rank_ || claimed_elsewhere_; }, monitor_.grace_seconds());
  const bool ours = !claimed_elsewhere_;
  if (const std::unique_lock lock(calls_, std::try_to_lock); lock && ours) send_to_all(report_claimed, {});
  // The claimant waits for its claim to be sent. The other ranks wait longer, because the launcher may kill
  // the claimant as soon as one of them exits.
  poll_until([] { return false; }, ours ? 0.05 : 1);
  return ours;
}

}  // namespace asr
