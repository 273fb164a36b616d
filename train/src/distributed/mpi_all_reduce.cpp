#include "distributed/mpi_all_reduce.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "distributed/failure_monitor.h"

namespace asr {
namespace {

bool is_done(MPI_Request& request) {
  int done = 0;
  require_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  return done != 0;
}

}  // namespace

void require_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw PeerUnreachable(fmt::format("MPI has failed: {}", text.data()));
}

void MpiAllReduce::start(const Tensor& values) {
  if (started_ == sums_.size()) sums_.emplace_back();
  Sum& sum = sums_[started_++];
  sum.values = values;
  const auto start_of = [&](Index rank) { return static_cast<int>(values.elements() * rank / size_); };
  const int own = start_of(rank_ + 1) - start_of(rank_);
  sum.slices.resize(std::max(sum.slices.size(), static_cast<std::size_t>(own) * size_));
  for (std::vector<int>* list : {&sum.counts, &sum.offsets, &sum.slice_counts, &sum.slice_offsets})
    list->resize(size_);
  for (int rank = 0; rank < size_; ++rank) {
    sum.offsets[rank] = start_of(rank);
    sum.counts[rank] = rank == rank_ ? 0 : start_of(rank + 1) - start_of(rank);
    sum.slice_offsets[rank] = rank * own;
    sum.slice_counts[rank] = rank == rank_ ? 0 : own;
  }
  require_mpi(MPI_Ialltoallv(values.data(), sum.counts.data(), sum.offsets.data(), MPI_FLOAT,
                             sum.slices.data(), sum.slice_counts.data(), sum.slice_offsets.data(), MPI_FLOAT,
                             MPI_COMM_WORLD, &sum.request));
}

void MpiAllReduce::add_and_return(Sum& sum) {
  const int count = sum.counts[rank_] = sum.slice_offsets[1];
  float* own = sum.values.data() + sum.offsets[rank_];
  const auto slice_of = [&](int rank) {
    return rank == rank_ ? own : sum.slices.data() + sum.slice_offsets[rank];
  };
  for (int rank = 1; rank < size_; ++rank) {
    float* total = slice_of(0);
    std::transform(total, total + count, slice_of(rank), rank + 1 == size_ ? own : total, std::plus());
  }
  require_mpi(MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_FLOAT, sum.values.data(), sum.counts.data(),
                              sum.offsets.data(), MPI_FLOAT, returns_, &sum.request));
}

bool MpiAllReduce::advance() {
  for (; added_ < started_ && is_done(sums_[added_].request); ++added_) add_and_return(sums_[added_]);
  for (; finished_ < added_ && is_done(sums_[finished_].request); ++finished_) sums_[finished_].values = {};
  if (finished_ < started_) return false;
  started_ = added_ = finished_ = 0;
  return true;
}

}  // namespace asr
