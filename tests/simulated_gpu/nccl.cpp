// Simulates NCCL's non-blocking communicators. A call takes effect only once its caller has polled for
// completion, and a collective only once every rank's stream has reached it.

#include <nccl.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>
#include <thread>
#include <utility>

#include "simulated_gpu/clique.h"
#include "simulated_gpu/memory.h"
#include "simulated_gpu/stand_ins.h"

namespace asr::sim {
namespace {

// A communicator's connection. It is shared with its queued collectives, which may outlive the communicator.
struct Link {
  Link(const std::string& address, int rank, int size) : clique(address, rank, size), ranks(size) {}

  Clique clique;
  int ranks;
  long finished = 0;  // the number of completed collectives
  ncclResult_t error = ncclSuccess;
  bool aborted = false;
};

}  // namespace
}  // namespace asr::sim

struct ncclComm {  // NOLINT(readability-identifier-naming): NCCL's name
  std::string address;
  std::shared_ptr<asr::sim::Link> link;
  int card = asr::sim::current_card();
  asr::sim::Handle buffers;
  std::function<bool()> in_progress;  // polls the pending call; true once it has taken effect
  long launched = 0;
  asr::sim::Mark last_collective;
  bool finalized = false;
};

namespace asr::sim {
namespace {

std::set<ncclComm*>& communicators() {
  static std::set<ncclComm*> all;
  return all;
}

void demand_alive(ncclComm_t comm) {
  demand(communicators().contains(comm), "a NCCL communicator is null, or was destroyed or aborted");
}

void demand_ready(ncclComm_t comm) {
  demand_alive(comm);
  demand(!comm->in_progress, "NCCL refuses a call while the last is in progress; poll ncclCommGetAsyncError");
  demand(comm->link->error == ncclSuccess, "a NCCL communicator that has failed can only be aborted");
}

// Starts a non-blocking call. The first poll always reports that it is still in progress.
ncclResult_t begin(ncclComm_t comm, std::function<bool()> effect) {
  comm->in_progress = [effect = std::move(effect), polls = 0]() mutable { return ++polls > 1 && effect(); };
  return ncclInProgress;
}

ncclResult_t make_id(ncclUniqueId* id) {
  *id = {};
  Clique::create().copy(id->internal, sizeof id->internal - 1);
  return ncclSuccess;
}

ncclResult_t join(ncclComm_t* made, int size, ncclUniqueId id, int rank, ncclConfig_t* config) {
  const Exclusive lock;
  demand(config != nullptr && config->magic == 0xcafebeef, "NCCL's configuration was never initialised");
  demand(config->blocking == 0, "would hang: a blocking communicator cannot give up on a missing peer");
  const std::string address(id.internal, strnlen(id.internal, sizeof id.internal));
  auto* comm = *made = new ncclComm{address, std::make_shared<Link>(address, rank, size)};
  communicators().insert(comm);
  return begin(comm, [comm] {
    const Clique::Rendezvous rendezvous = comm->link->clique.rendezvous();
    if (rendezvous == Clique::Rendezvous::shared_card) comm->link->error = ncclInvalidUsage;
    return rendezvous != Clique::Rendezvous::incomplete;
  });
}

ncclResult_t poll(ncclComm_t comm, ncclResult_t* state) {
  const Exclusive lock;
  demand_alive(comm);
  if (comm->in_progress && comm->in_progress()) comm->in_progress = nullptr;
  *state = comm->in_progress ? ncclInProgress : comm->link->error;
  return ncclSuccess;
}

// Whether this failure is configured to happen on this GPU at this collective.
bool planted(long Card::* trouble, int on_card, long collective) {
  return on_card == card().troubled_card && card().*trouble == collective;
}

Attempt sum(Link& link, int on_card, std::span<const float> from, std::span<float> to) {
  if (planted(&Card::link_fails_at, on_card, link.finished)) link.error = ncclSystemError;
  if (link.aborted || link.error != ncclSuccess) {
    std::ranges::fill(to, std::nanf(""));
    return Attempt::done;
  }
  if (planted(&Card::link_hangs_at, on_card, link.finished)) return Attempt::awaits_peers;
  std::vector<float> dropped(planted(&Card::link_drops_at, on_card, link.finished) ? to.size() : 0);
  if (!dropped.empty()) to = dropped;
  std::memmove(to.data(), from.data(), to.size_bytes());
  if (!link.clique.attempt({Clique::Call::Kind::all_reduce, to.size()}, to)) return Attempt::awaits_peers;
  ++link.finished;
  return Attempt::done;
}

ncclResult_t all_reduce(const void* from, void* to, std::size_t count, ncclDataType_t type, ncclRedOp_t op,
                        ncclComm_t comm, cudaStream_t stream) {
  const Exclusive lock;
  if (communicators().contains(comm) && comm->link->error != ncclSuccess) return comm->link->error;
  demand_ready(comm);
  demand(!comm->finalized, "a NCCL communicator was used after ncclCommFinalize");
  demand(type == ncclFloat32 && op == ncclSum, "only sums of f32 are simulated");
  demand(end_of(stream).queue->card == comm->card, "a collective was given another device's stream");
  demand_on_device(from, count * sizeof(float), "a collective's source");
  demand_on_device(to, count * sizeof(float), "a collective's target");
  if (comm->link->ranks == 1 && from == to) return ncclSuccess;  // NCCL queues no work here
  if (comm->launched == 0 && !comm->buffers.take_memory(total_memory() / 12)) return ncclUnhandledCudaError;
  return begin(comm, [=] {
    enqueue_attempt(stream, [=, link = comm->link, on_card = comm->card] {
      return sum(*link, on_card, {static_cast<const float*>(from), count}, {static_cast<float*>(to), count});
    });
    ++comm->launched;
    comm->last_collective = end_of(stream);
    return true;
  });
}

ncclResult_t finalize(ncclComm_t comm) {
  const Exclusive lock;
  demand_ready(comm);
  demand(comm->launched == comm->link->finished, "ncclCommFinalize came before a wait for its collectives");
  return begin(comm, [comm] {
    return comm->finalized = comm->link->clique.attempt({Clique::Call::Kind::finalize, 0}, {});
  });
}

ncclResult_t abort_communicator(ncclComm_t comm) {
  const Exclusive lock;
  demand_alive(comm);
  comm->link->aborted = true;
  communicators().erase(comm);
  const int caller = std::exchange(current_card(), comm->card);  // NCCL selects the device itself
  delete comm;
  current_card() = caller;
  return ncclSuccess;
}

ncclResult_t destroy(ncclComm_t comm) {
  const Exclusive lock;
  demand_ready(comm);
  demand(comm->finalized, "would hang: ncclCommDestroy waits for the peers unless ncclCommFinalize has");
  return abort_communicator(comm);
}

const char* last_error(ncclComm_t /*comm*/) { return "a simulated error"; }

}  // namespace

void demand_no_half_launched_collective() {
  const Exclusive lock;
  for (const ncclComm* one : communicators()) {
    for (const ncclComm* other : communicators()) {
      demand(one->address != other->address || one->launched == other->launched,
             "would hang: device memory was allocated or freed while only some of this process's ranks had "
             "launched a collective");
    }
  }
}

// Real streams make progress on their own, so this also advances the streams of the process's other ranks.
void wait_for_collectives() {
  const auto under_way = [] {
    const Exclusive lock;
    bool any = false;
    for (const ncclComm* comm : communicators())
      any |= poll_on_host(comm->last_collective) != Attempt::done && comm->card == current_card();
    return any;
  };
  while (under_way()) std::this_thread::sleep_for(std::chrono::microseconds(200));
}

StandIns nccl_stand_ins() {
  return {ASR_STAND_IN(ncclGetUniqueId, make_id),          ASR_STAND_IN(ncclCommInitRankConfig, join),
          ASR_STAND_IN(ncclCommGetAsyncError, poll),       ASR_STAND_IN(ncclAllReduce, all_reduce),
          ASR_STAND_IN(ncclCommFinalize, finalize),        ASR_STAND_IN(ncclCommDestroy, destroy),
          ASR_STAND_IN(ncclCommAbort, abort_communicator), ASR_STAND_IN(ncclGetLastError, last_error)};
}

}  // namespace asr::sim
