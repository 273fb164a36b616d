#pragma once

#include <mpi.h>

#include <array>
#include <deque>

#include "distributed/failure_monitor.h"

namespace asr {

/// Synchronises the failure monitors of all processes. It uses point-to-point messages, because a collective
/// would wait for the rank that has hung. It ignores MPI errors, since the job is ending anyway.
class MpiFailureRelay {
 public:
  /// The `calls` mutex is held during every MPI call.
  MpiFailureRelay(std::mutex& calls, FailureMonitor& monitor, int rank, int size);
  MpiFailureRelay(const MpiFailureRelay&) = delete;
  MpiFailureRelay& operator=(const MpiFailureRelay&) = delete;
  ~MpiFailureRelay();

  /// Sends and receives status updates. This also lets MPI make progress on its other requests.
  void poll();
  /// Returns true if this process should print the job's error. That is the lowest rank that has reported a
  /// status, or any other rank if that one fails to claim the report in time.
  bool claim_report();

 private:
  enum Tag : std::uint8_t { triggered, unreachable, failed, report_claimed };

  void listen();
  void receive();
  Error unpack_error(const std::string& packed);
  void send_to_all(Tag tag, std::string text);
  void poll_until(FunctionRef<bool()> done, double seconds);

  std::mutex& calls_;
  FailureMonitor& monitor_;
  int rank_;
  int size_;
  bool sent_trigger_ = false;
  bool sent_status_ = false;
  bool claimed_elsewhere_ = false;
  std::deque<std::string> sent_;      // MPI may still be reading these buffers.
  std::deque<std::string> settings_;  // The received errors refer to these setting names.
  std::array<char, 3000>
      incoming_{};  // Small enough for MPI to send eagerly, without waiting for the receiver.
  MPI_Request listening_ = MPI_REQUEST_NULL;
};

}  // namespace asr
