#include "towers/mpi_communicator.h"

#include <algorithm>
#include <climits>

#include "asr/core/check.h"

namespace asr {
namespace {

void require_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw CutOff(fmt::format("MPI has failed: {}", text.data()));
}

}  // namespace

void MpiCommunicator::post(std::vector<MPI_Request>& requests, FunctionRef<int(MPI_Request*)> call) {
  const std::scoped_lock lock(calls_);
  require_mpi(call(&requests.emplace_back()));
}

void MpiCommunicator::finish(std::vector<MPI_Request>& requests) {
  for (MPI_Request& request : requests) {
    inquest_.wait_until([&] {
      const std::scoped_lock lock(calls_);
      int done = 0;
      require_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
      return done != 0;
    });
  }
  requests.clear();
}

std::vector<std::string> MpiCommunicator::gather(std::string_view own) {
  require(std::ssize(own) <= INT_MAX / size(), "{} bytes are too many for MPI to gather", own.size());
  constexpr int inline_bytes = sizeof(Envelope::start);
  envelopes_.assign(size(), {static_cast<int>(own.size()), {}});
  own.copy(envelopes_[rank()].start.data(), inline_bytes);
  std::vector<MPI_Request> round;
  post(round, [&](MPI_Request* request) {
    return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, envelopes_.data(), sizeof(Envelope), MPI_BYTE,
                          MPI_COMM_WORLD, request);
  });
  finish(round);

  lengths_.clear();
  offsets_.assign(1, 0);
  for (const Envelope& envelope : envelopes_) {
    lengths_.push_back(std::max(envelope.length - inline_bytes, 0));
    offsets_.push_back(offsets_.back() + lengths_.back());
  }
  gathered_.resize(offsets_.back());
  if (!gathered_.empty()) {
    std::ranges::copy(own.substr(own.size() - lengths_[rank()]), gathered_.begin() + offsets_[rank()]);
    post(round, [&](MPI_Request* request) {
      return MPI_Iallgatherv(MPI_IN_PLACE, 0, MPI_BYTE, gathered_.data(), lengths_.data(), offsets_.data(),
                             MPI_BYTE, MPI_COMM_WORLD, request);
    });
    finish(round);
  }

  std::vector<std::string> all(size());
  for (int from = 0; from < size(); ++from) {
    all[from].assign(envelopes_[from].start.data(), envelopes_[from].length - lengths_[from]);
    all[from].append(gathered_, offsets_[from], lengths_[from]);
  }
  return all;
}

void MpiCommunicator::start_sum(const Tensor& values) {
  constexpr Index most = Index{1} << 24U;  // MPI counts in ints, and takes a copy of each piece
  summing_.push_back(values);
  // Open MPI sums in place along a tree. From four ranks on, its ring is worth a copy.
  const float* copy =
      size() < 4 ? nullptr : copies_.emplace_back(values.data(), values.data() + values.elements()).data();
  for (Index first = 0; first < values.elements(); first += most) {
    const auto count = static_cast<int>(std::min(most, values.elements() - first));
    post(sums_, [&](MPI_Request* request) {
      return MPI_Iallreduce(copy != nullptr ? copy + first : MPI_IN_PLACE, values.data() + first, count,
                            MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, request);
    });
  }
}

void MpiCommunicator::finish_sums() {
  finish(sums_);
  summing_.clear();
  copies_.clear();
}

}  // namespace asr
