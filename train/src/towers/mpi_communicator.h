#pragma once

#include <mpi.h>

#include <array>
#include <mutex>

#include "asr/train/communicator.h"
#include "towers/inquest.h"
#include "towers/mpi_sums.h"

namespace asr {

/// Between processes, for tensors on the host. Every call of MPI is non-blocking, and made under `calls`.
class MpiCommunicator final : public Communicator {
 public:
  /// `spare` is a copy of the world.
  MpiCommunicator(std::mutex& calls, Inquest& inquest, MPI_Comm spare, int rank, int size)
      : Communicator(rank, size), calls_(calls), inquest_(inquest), sums_(spare, rank, size) {}

  /// For another thread to call often, so that sums go on while the tower computes.
  void poll();

  std::string_view medium() const override { return "MPI"; }
  std::vector<std::string> gather(std::string_view own) override;
  void start_sum(const Tensor& values) override;
  void finish_sums() override;

 private:
  // What each step gathers is short enough to travel with its length, in one round.
  struct Envelope {
    int length;
    std::array<char, 124> start;
  };

  void exchange(FunctionRef<int(MPI_Request*)> start);

  std::mutex& calls_;
  Inquest& inquest_;
  MpiSums sums_;
  std::exception_ptr failure_;  // of a poll
  // What MPI reads and writes. A request outlives a wait that throws, so none of this is on the stack.
  std::vector<Envelope> envelopes_;
  std::vector<int> lengths_;
  std::vector<int> offsets_;
  std::string gathered_;
};

}  // namespace asr
