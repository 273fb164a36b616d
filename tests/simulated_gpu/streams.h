#pragma once

// A stream runs only as far as something waits for it, so a missing wait gives wrong results every time.

#include <cuda_runtime_api.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>

#include "simulated_gpu/card.h"
#include "simulated_gpu/ledger.h"

namespace asr::sim {

/// Work that is not done is tried again at the next wait.
enum class Attempt : std::uint8_t { done, awaits_peers, hangs };

struct Queue {
  std::deque<std::function<Attempt()>> waiting;
  std::uint64_t done = 0;
  bool computes = false;
  int card = current_card();
};

/// All the work that a stream held at one moment.
struct Mark {
  std::shared_ptr<Queue> queue;
  std::uint64_t position = 0;

  bool reached() const { return !queue || queue->done >= position; }
};

/// Faults on the default stream, and on another device's.
void enqueue_attempt(cudaStream_t stream, std::function<Attempt()> attempt);
/// The same for work that cannot be held up. A dry run leaves it undone.
void enqueue(cudaStream_t stream, std::function<void()> work);
/// The same for a kernel or a library's call.
void enqueue_launch(cudaStream_t stream, const Work& cost, std::function<void()> work);

Mark end_of(cudaStream_t stream);
/// For queued work that waits for another stream.
Attempt run_until(const Mark& mark);
Attempt poll_on_host(const Mark& mark);
void wait_on_host(const Mark& mark);

}  // namespace asr::sim

struct CUstream_st {  // NOLINT(readability-identifier-naming): the runtime's name
  std::shared_ptr<asr::sim::Queue> queue = std::make_shared<asr::sim::Queue>();
};
