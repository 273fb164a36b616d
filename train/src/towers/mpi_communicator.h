#pragma once

#include <mpi.h>

#include <array>
#include <mutex>

#include "asr/train/communicator.h"
#include "towers/inquest.h"

namespace asr {

/// Between processes, for tensors on the host. Every call of MPI is non-blocking, and made under `calls`.
/// Sums go on in the background for as long as some other thread polls MPI.
class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(std::mutex& calls, Inquest& inquest, int rank, int size)
      : Communicator(rank, size), calls_(calls), inquest_(inquest) {}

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

  void post(std::vector<MPI_Request>& requests, FunctionRef<int(MPI_Request*)> call);
  void finish(std::vector<MPI_Request>& requests);

  std::mutex& calls_;
  Inquest& inquest_;
  // What MPI reads and writes. A request outlives a wait that throws, so none of this is on the stack.
  std::vector<Envelope> envelopes_;
  std::vector<int> lengths_;
  std::vector<int> offsets_;
  std::string gathered_;
  std::vector<Tensor> summing_;
  std::vector<std::vector<float>> copies_;
  std::vector<MPI_Request> sums_;
};

}  // namespace asr
