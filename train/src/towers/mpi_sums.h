#pragma once

#include <mpi.h>

#include <deque>
#include <vector>

#include "asr/core/tensor.h"

namespace asr {

/// Throws CutOff unless `status` is success.
void require_mpi(int status);

/// Sums over MPI, each in two rounds: every rank collects one slice from the others and adds it up in rank
/// order, then all gather the slices. MPI_Iallreduce does not promise the same bits everywhere, and Open
/// MPI's leaves most ranks idle. Not thread-safe.
class MpiSums {
 public:
  /// `returns` is a copy of the world, since ranks begin their second rounds at different points among their
  /// other collectives.
  MpiSums(MPI_Comm returns, int rank, int size) : returns_(returns), rank_(rank), size_(size) {}

  /// Of fewer than 2^31 values.
  void start(const Tensor& values);
  /// Does what can be done without waiting. True if every sum is finished.
  bool advance();

 private:
  struct Sum {
    Tensor values;
    std::vector<float> slices;  // [size, own count]
    std::vector<int> counts, offsets, slice_counts, slice_offsets;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  void add_and_return(Sum& sum);

  MPI_Comm returns_;
  int rank_;
  int size_;
  std::deque<Sum> sums_;  // kept for their memory; the first `started_` are in use
  std::size_t started_ = 0;
  std::size_t added_ = 0;
  std::size_t finished_ = 0;
};

}  // namespace asr
