#include "simulated_gpu/streams.h"

#include "simulated_gpu/card.h"
#include "simulated_gpu/memory.h"

namespace asr::sim {

int& current_device() {
  static thread_local int device = 0;
  return device;
}

Mark end_of(cudaStream_t stream) {
  demand(stream != nullptr, "the default stream was used; our streams do not wait for it");
  return {stream->queue, stream->queue->done + stream->queue->waiting.size()};
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
  const Mark end = end_of(stream);
  demand(stream->device == current_device(),
         "work was queued on a stream of another device than the current one");
  end.queue->waiting.push_back(std::move(work));
}

void enqueue_launch(cudaStream_t stream, std::function<void()> work) {
  enqueue(stream, std::move(work));
  stream->queue->computes = true;
  ++counters().launches;
}

void run_until(const Mark& mark) {
  while (!mark.reached()) {
    mark.queue->waiting.front()();
    mark.queue->waiting.pop_front();
    ++mark.queue->done;
  }
}

void wait_on_host(const Mark& mark) {
  if (mark.reached()) return;
  ++counters().host_waits;
  const DeviceAccess access;
  run_until(mark);
}

}  // namespace asr::sim
