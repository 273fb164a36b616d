#pragma once

#include <mpi.h>

#include <deque>
#include <vector>

#include "asr/core/tensor.h"

namespace asr {

/// Throws PeerUnreachable unless `status` is MPI_SUCCESS.
void require_mpi(int status);

/// A deterministic all-reduce over MPI, as a reduce-scatter followed by an all-gather. Each rank sums one
/// slice in rank order. MPI_Iallreduce does not promise identical bits on every rank, and Open MPI's version
/// leaves most ranks idle. Not thread-safe.
class MpiAllReduce {
 public:
  /// `returns` is a duplicate of MPI_COMM_WORLD for the all-gathers. They need their own communicator because
  /// ranks start them in different orders relative to their other collectives.
  MpiAllReduce(MPI_Comm returns, int rank, int size) : returns_(returns), rank_(rank), size_(size) {}

  /// Starts an all-reduce of `values`, which must have fewer than 2^31 elements.
  void start(const Tensor& values);
  /// Makes progress without blocking. Returns true if every all-reduce has finished.
  bool advance();

 private:
  struct Sum {
    Tensor values;
    std::vector<float> slices;  // Each rank's values for this rank's slice, as [ranks, slice length].
    std::vector<int> counts, offsets, slice_counts, slice_offsets;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  void add_and_return(Sum& sum);

  MPI_Comm returns_;
  int rank_;
  int size_;
  std::deque<Sum> sums_;  // The first `started_` are in use. The rest are kept to reuse their buffers.
  std::size_t started_ = 0;
  std::size_t added_ = 0;
  std::size_t finished_ = 0;
};

}  // namespace asr
