#include "towers/mpi_inquest.h"

#include <thread>
#include <utility>

#include "asr/core/stopwatch.h"

namespace asr {

InquestRelay::InquestRelay(std::mutex& calls, Inquest& inquest, int rank, int size)
    : calls_(calls), inquest_(inquest), rank_(rank), size_(size) {
  const std::scoped_lock lock(calls_);
  listen();
}

InquestRelay::~InquestRelay() {
  const std::scoped_lock lock(calls_);
  MPI_Cancel(&listening_);
  MPI_Wait(&listening_, MPI_STATUS_IGNORE);
}

void InquestRelay::listen() {
  MPI_Irecv(incoming_.data(), static_cast<int>(incoming_.size()), MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG,
            MPI_COMM_WORLD, &listening_);
}

void InquestRelay::receive() {
  MPI_Status status{};
  for (int arrived = 0; MPI_Test(&listening_, &arrived, &status) == MPI_SUCCESS && arrived != 0; listen()) {
    int length = 0;
    MPI_Get_count(&status, MPI_CHAR, &length);
    const std::string text(incoming_.data(), length);
    if (status.MPI_TAG == opened) inquest_.hear_progress(status.MPI_SOURCE, std::stoll(text));
    if (status.MPI_TAG == cut_off || status.MPI_TAG == failed)
      inquest_.hear(status.MPI_SOURCE, {status.MPI_TAG == failed, text});
    claimed_elsewhere_ |= status.MPI_TAG == verdict_claimed;
    inquest_.open();
  }
}

void InquestRelay::tell_all(Tag tag, std::string text) {
  const std::string& kept = sent_.emplace_back(std::move(text));
  for (int to = 0; to < size_; ++to) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (to != rank_ && MPI_Isend(kept.data(), static_cast<int>(std::min(kept.size(), incoming_.size())),
                                 MPI_CHAR, to, tag, MPI_COMM_WORLD, &request) == MPI_SUCCESS)
      MPI_Request_free(&request);
  }
}

void InquestRelay::poll() {
  const std::unique_lock lock(calls_, std::try_to_lock);
  if (!lock) return;  // the tower is inside MPI, and must not be able to hold up its watcher
  receive();
  if (!inquest_.opened()) return;
  if (!std::exchange(told_opened_, true)) tell_all(opened, std::to_string(inquest_.progress_of(rank_)));
  if (const std::optional<Inquest::Statement> own = inquest_.statement_of(rank_); own && !told_statement_) {
    tell_all(own->failed ? failed : cut_off, own->text);
    told_statement_ = true;
  }
}

void InquestRelay::poll_until(FunctionRef<bool()> done, double seconds) {
  for (const Stopwatch clock; !done() && clock.seconds() < seconds; poll())
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

bool InquestRelay::claim_verdict() {
  int first = 0;
  while (first < size_ && !inquest_.statement_of(first)) ++first;
  poll_until([&] { return first == rank_ || claimed_elsewhere_; }, inquest_.grace_seconds());
  const bool ours = !claimed_elsewhere_;
  if (const std::unique_lock lock(calls_, std::try_to_lock); lock && ours) tell_all(verdict_claimed, {});
  // The claim must leave before this process does; and a launcher may kill the claimant once another exits.
  poll_until([] { return false; }, ours ? 0.05 : 1);
  return ours;
}

}  // namespace asr
