#include "distributed/mpi_communicator.h"

#include <algorithm>
#include <climits>

#include "asr/core/check.h"

namespace asr {

void MpiCommunicator::exchange(FunctionRef<int(MPI_Request*)> start) {
  MPI_Request request = MPI_REQUEST_NULL;
  monitor_.wait_until([&] {
    const std::scoped_lock lock(calls_);
    if (request == MPI_REQUEST_NULL) require_mpi(start(&request));
    int done = 0;
    require_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    return done != 0;
  });
}

std::vector<std::string> MpiCommunicator::all_gather(std::string_view own) {
  require(std::ssize(own) <= INT_MAX / size(), ErrorKind::unsupported,
          "{} bytes are too many for MPI to gather", own.size());
  constexpr int inline_bytes = sizeof(Envelope::start);
  envelopes_.assign(size(), {static_cast<int>(own.size()), {}});
  own.copy(envelopes_[rank()].start.data(), inline_bytes);
  exchange([&](MPI_Request* request) {
    return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, envelopes_.data(), sizeof(Envelope), MPI_BYTE,
                          MPI_COMM_WORLD, request);
  });

  lengths_.clear();
  offsets_.assign(1, 0);
  for (const Envelope& envelope : envelopes_) {
    lengths_.push_back(std::max(envelope.length - inline_bytes, 0));
    offsets_.push_back(offsets_.back() + lengths_.back());
  }
  gathered_.resize(offsets_.back());
  if (!gathered_.empty()) {
    std::ranges::copy(own.substr(own.size() - lengths_[rank()]), gathered_.begin() + offsets_[rank()]);
    exchange([&](MPI_Request* request) {
      return MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_BYTE, gathered_.data(), lengths_.data(), offsets_.data(),
                             MPI_BYTE, MPI_COMM_WORLD, request);
    });
  }

  std::vector<std::string> all(size());
  for (int from = 0; from < size(); ++from) {
    all[from].assign(envelopes_[from].start.data(), envelopes_[from].length - lengths_[from]);
    all[from].append(gathered_, offsets_[from], lengths_[from]);
  }
  return all;
}

void MpiCommunicator::all_reduce_async(const Tensor& values) {
  constexpr Index max_elements = Index{1} << 24U;
  const Tensor flat = values.reshape({values.elements()});
  const std::scoped_lock lock(calls_);
  for (Index first = 0; first < flat.elements(); first += max_elements)
    sums_.start(flat.slice(first, std::min(first + max_elements, flat.elements())));
}

void MpiCommunicator::wait_all_reduces() {
  monitor_.wait_until([&] {
    const std::scoped_lock lock(calls_);
    if (failure_) std::rethrow_exception(failure_);
    return sums_.advance();
  });
}

void MpiCommunicator::poll() {
  const std::unique_lock lock(calls_, std::try_to_lock);
  try {
    if (lock && !failure_) sums_.advance();
  } catch (const PeerUnreachable&) {
    failure_ = std::current_exception();
  }
}

}  // namespace asr
