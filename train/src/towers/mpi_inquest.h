#pragma once

#include <mpi.h>

#include <array>
#include <deque>

#include "towers/inquest.h"

namespace asr {

/// Keeps the inquests of all processes alike, by messages between each pair: a collective would wait for the
/// very rank that has stalled. Failures of MPI are ignored here, as the job is ending anyway.
class InquestRelay {
 public:
  /// `calls` is held for every call of MPI.
  InquestRelay(std::mutex& calls, Inquest& inquest, int rank, int size);
  InquestRelay(const InquestRelay&) = delete;
  InquestRelay& operator=(const InquestRelay&) = delete;
  ~InquestRelay();

  /// Sends and receives what is new. This also moves MPI's other requests along.
  void poll();
  /// So that one process prints the verdict: the lowest that has made a statement, or any other if that one
  /// does not. True if it falls to this one.
  bool claim_verdict();

 private:
  enum Tag : std::uint8_t { opened, cut_off, failed, verdict_claimed };

  void listen();
  void receive();
  void tell_all(Tag tag, std::string text);
  void poll_until(FunctionRef<bool()> done, double seconds);

  std::mutex& calls_;
  Inquest& inquest_;
  int rank_;
  int size_;
  bool told_opened_ = false;
  bool told_statement_ = false;
  bool claimed_elsewhere_ = false;
  std::deque<std::string> sent_;
  std::array<char, 3000> incoming_{};  // short enough to be sent without waiting for the receiver
  MPI_Request listening_ = MPI_REQUEST_NULL;
};

}  // namespace asr
