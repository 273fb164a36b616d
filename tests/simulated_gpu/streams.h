#pragma once

// A stream runs only as far as something waits for it, so a missing wait gives wrong results every time.

#include <cuda_runtime_api.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>

namespace asr::sim {

struct Queue {
  std::deque<std::function<void()>> waiting;
  std::uint64_t done = 0;
  bool computes = false;
};

/// All the work that a stream held at one moment.
struct Mark {
  std::shared_ptr<Queue> queue;
  std::uint64_t position = 0;

  bool reached() const { return !queue || queue->done >= position; }
};

/// Faults on the default stream, and on another device's.
void enqueue(cudaStream_t stream, std::function<void()> work);
/// The same for a kernel or a library's call.
void enqueue_launch(cudaStream_t stream, std::function<void()> work);

Mark end_of(cudaStream_t stream);
/// For queued work that waits for another stream.
void run_until(const Mark& mark);
void wait_on_host(const Mark& mark);

int& current_device();

}  // namespace asr::sim

struct CUstream_st {  // NOLINT(readability-identifier-naming): the runtime's name
  std::shared_ptr<asr::sim::Queue> queue = std::make_shared<asr::sim::Queue>();
  int device = asr::sim::current_device();
};
