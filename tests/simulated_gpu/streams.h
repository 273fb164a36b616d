#pragma once

// Simulated CUDA streams. A stream runs lazily, only as far as something waits for it, so a missing
// synchronisation gives wrong results every time.

#include <cuda_runtime_api.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>

#include "simulated_gpu/card.h"
#include "simulated_gpu/ledger.h"

namespace asr::sim {

/// The outcome of trying to run queued work. Work that is not done is tried again at the next wait.
enum class Attempt : std::uint8_t { done, awaits_peers, hangs };

struct Queue {
  std::deque<std::function<Attempt()>> waiting;
  std::uint64_t done = 0;
  bool computes = false;
  int card = current_card();
};

/// A position in a stream, like a CUDA event: all the work that had been queued at one moment.
struct Mark {
  std::shared_ptr<Queue> queue;
  std::uint64_t position = 0;

  bool reached() const { return !queue || queue->done >= position; }
};

/// Queues work that may have to be retried. Aborts on the default stream, or on another device's stream.
void enqueue_attempt(cudaStream_t stream, std::function<Attempt()> attempt);
/// Queues work that always completes. A dry run skips it.
void enqueue(cudaStream_t stream, std::function<void()> work);
/// Queues a kernel or a library call, and records its cost.
void enqueue_launch(cudaStream_t stream, const Work& cost, std::function<void()> work);

Mark end_of(cudaStream_t stream);
/// Runs a stream up to the mark, on behalf of queued work that waits for it.
Attempt run_until(const Mark& mark);
Attempt poll_on_host(const Mark& mark);
void wait_on_host(const Mark& mark);

}  // namespace asr::sim

struct CUstream_st {  // NOLINT(readability-identifier-naming): the runtime's name
  std::shared_ptr<asr::sim::Queue> queue = std::make_shared<asr::sim::Queue>();
};
