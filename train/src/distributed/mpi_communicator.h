#pragma once

#include <mpi.h>

#include <array>
#include <mutex>

#include "asr/train/communicator.h"
#include "distributed/failure_monitor.h"
#include "distributed/mpi_all_reduce.h"

namespace asr {

/// Connects processes through MPI, for tensors in host memory. Every MPI call is non-blocking, and is made
/// with the `calls` mutex held.
class MpiCommunicator final : public Communicator {
 public:
  /// `spare` is a duplicate of MPI_COMM_WORLD.
  MpiCommunicator(std::mutex& calls, FailureMonitor& monitor, MPI_Comm spare, int rank, int size)
      : Communicator(rank, size), calls_(calls), monitor_(monitor), sums_(spare, rank, size) {}

  /// Another thread should call this often, so that all-reduces advance while the replica computes.
  void poll();

  std::string_view transport() const override { return "MPI"; }
  std::vector<std::string> all_gather(std::string_view own) override;
  void all_reduce_async(const Tensor& values) override;
  void wait_all_reduces() override;

 private:
  // A message's length and first bytes. The report of each step fits here, so it needs only one all-gather.
  struct Envelope {
    int length;
    std::array<char, 124> start;
  };

  void exchange(FunctionRef<int(MPI_Request*)> start);

  std::mutex& calls_;
  FailureMonitor& monitor_;
  MpiAllReduce sums_;
  std::exception_ptr failure_;  // An error from `poll`, which the replica's own thread rethrows.
  // MPI's buffers. They are members because a request stays active after a wait throws.
  std::vector<Envelope> envelopes_;
  std::vector<int> lengths_;
  std::vector<int> offsets_;
  std::string gathered_;
};

}  // namespace asr
