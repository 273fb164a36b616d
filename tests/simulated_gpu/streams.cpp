#include "simulated_gpu/streams.h"

#include <unistd.h>

#include <utility>

#include "simulated_gpu/memory.h"

namespace asr::sim {

Mark end_of(cudaStream_t stream) {
  const Exclusive lock;
  demand(stream != nullptr, "the default stream was used; our streams do not wait for it");
  return {stream->queue, stream->queue->done + stream->queue->waiting.size()};
}

void enqueue_attempt(cudaStream_t stream, std::function<Attempt()> attempt) {
  const Exclusive lock;
  Queue& queue = *end_of(stream).queue;
  demand(queue.card == current_card(), "work was queued on a stream of another device than the current one");
  queue.waiting.push_back(std::move(attempt));
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
  enqueue_attempt(stream, [work = std::move(work)] {
    if (!DryRun::is_on()) work();
    return Attempt::done;
  });
}

void enqueue_launch(cudaStream_t stream, const Work& cost, std::function<void()> work) {
  const Exclusive lock;
  static long troubled_launches = 0;
  if (current_card() == card().troubled_card && troubled_launches++ == card().kernel_hangs_at)
    enqueue_attempt(stream, [] { return Attempt::hangs; });
  enqueue(stream, std::move(work));
  stream->queue->computes = true;
  ++counters().launches;
  charge(cost);
}

Attempt run_until(const Mark& mark) {
  while (!mark.reached()) {
    if (const Attempt outcome = mark.queue->waiting.front()(); outcome != Attempt::done) return outcome;
    mark.queue->waiting.pop_front();
    ++mark.queue->done;
  }
  return Attempt::done;
}

Attempt poll_on_host(const Mark& mark) {
  const Exclusive lock;
  if (mark.reached()) return Attempt::done;
  ++counters().host_waits;
  const int caller = std::exchange(current_card(), mark.queue->card);
  const DeviceAccess access(mark.queue->card);
  const Attempt outcome = run_until(mark);
  current_card() = caller;
  return outcome;
}

void wait_on_host(const Mark& mark) {
  const Attempt outcome = poll_on_host(mark);
  demand(outcome != Attempt::awaits_peers,
         "would hang: the host blocks on a collective, which never ends if a peer has failed; poll instead");
  while (outcome == Attempt::hangs) pause();
}

}  // namespace asr::sim
