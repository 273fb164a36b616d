#include "simulated_gpu/clique.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <set>
#include <vector>

#include "simulated_gpu/card.h"

namespace asr::sim {
namespace {

constexpr int max_ranks = 64;

std::string describe(const Clique::Call& call) {
  return call.kind == Clique::Call::Kind::finalize ? "ncclCommFinalize"
                                                   : "ncclAllReduce of " + std::to_string(call.count);
}

}  // namespace

// The header of the shared file, initially zeros. A rank can be only one call ahead of another, so two slots
// per rank suffice.
struct Clique::SharedState {
  struct RankState {
    std::atomic<int> size;  // the communicator's size, according to this rank
    int card;
    std::atomic<std::uint64_t> offered;  // the number of collective calls that this rank has made
    std::array<Call, 2> calls;
  };

  std::array<RankState, max_ranks> ranks;
};

std::string Clique::create() {
  const int file = memfd_create("simulated NCCL", MFD_CLOEXEC);
  demand(file >= 0 && ftruncate(file, sizeof(SharedState)) == 0, "cannot make a file for NCCL's ranks");
  return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file);
}

Clique::Clique(const std::string& address, int rank, int size)
    : rank_(rank),
      size_(size),
      file_(open(address.c_str(), O_RDWR | O_CLOEXEC)),
      shared_(static_cast<SharedState*>(
          mmap(nullptr, sizeof(SharedState), PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0))) {
  demand(shared_ != MAP_FAILED, "would hang: this rank's NCCL id did not come from ncclGetUniqueId");
  demand(rank >= 0 && rank < size && size <= max_ranks, "a rank is outside its communicator");
  SharedState::RankState& own = shared_->ranks[rank];
  demand(own.size == 0, "would hang: two members of a communicator have the same rank");
  own.card = current_card();
  own.size = size;
}

Clique::~Clique() {
  munmap(shared_, sizeof(SharedState));
  close(file_);
}

Clique::Rendezvous Clique::rendezvous() const {
  std::set<int> cards;
  for (const SharedState::RankState& state : std::span(shared_->ranks).first(size_)) {
    if (state.size == 0) return Rendezvous::incomplete;
    demand(state.size == size_, "would hang: the ranks disagree on how many they are");
    cards.insert(state.card);
  }
  return std::ssize(cards) == size_ ? Rendezvous::complete : Rendezvous::shared_card;
}

// The offset of a rank's data for the current call. Slots can be far apart, since the file is sparse.
std::int64_t Clique::slot_of(int rank) const {
  return static_cast<std::int64_t>((1 + (2 * rank) + (finished_ % 2)) << 36U);
}

bool Clique::attempt(Call call, std::span<float> values) {
  const auto bytes = static_cast<ssize_t>(values.size_bytes());
  if (SharedState::RankState& own = shared_->ranks[rank_]; own.offered == finished_) {
    demand(pwrite(file_, values.data(), bytes, slot_of(rank_)) == bytes, "cannot pass NCCL's data");
    own.calls[finished_ % 2] = call;
    ++own.offered;
  }
  for (int rank = 0; rank < size_; ++rank) {
    const SharedState::RankState& state = shared_->ranks[rank];
    if (state.offered == finished_) return false;
    if (const Call& other = state.calls[finished_ % 2]; other != call) {
      fault("would hang or corrupt: call " + std::to_string(finished_) + " is " + describe(call) +
            " on rank " + std::to_string(rank_) + ", but " + describe(other) + " on rank " +
            std::to_string(rank));
    }
  }

  // The order of summation is the same on all ranks, but changes from call to call so that no caller can rely
  // on it.
  std::ranges::fill(values, 0.0F);
  std::vector<float> part(values.size());
  for (std::uint64_t turn = finished_; turn < finished_ + size_; ++turn) {
    demand(pread(file_, part.data(), bytes, slot_of(static_cast<int>(turn % size_))) == bytes,
           "cannot pass NCCL's data");
    std::ranges::transform(values, part, values.begin(), std::plus());
  }
  ++finished_;
  return true;
}

}  // namespace asr::sim
