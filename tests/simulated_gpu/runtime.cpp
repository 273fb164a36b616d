// Simulates the CUDA runtime API. It is linked in place of cudart.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <thread>
#include <utility>
#include <vector>

#include "simulated_gpu/card.h"
#include "simulated_gpu/driver.h"
#include "simulated_gpu/memory.h"
#include "simulated_gpu/stand_ins.h"
#include "simulated_gpu/threads.h"

struct CUevent_st {  // NOLINT(readability-identifier-naming): the runtime's name
  asr::sim::Mark mark;
  bool timed = false;
  long launches_before = -1;  // -1 until the event is recorded
};

namespace asr::sim {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

cudaError_t failing(cudaError_t error) { return last_error = error; }

cudaError_t find_device(int index) {
  if (card().driver / 1000 < CUDART_VERSION / 1000) return failing(cudaErrorInsufficientDriver);
  initialize_driver();
  if (visible_cards().empty()) return failing(cudaErrorNoDevice);
  return index >= 0 && index < std::ssize(visible_cards()) ? cudaSuccess : failing(cudaErrorInvalidDevice);
}

std::map<const char*, std::size_t, std::greater<>>& pinned_blocks() {
  static std::map<const char*, std::size_t, std::greater<>> blocks;
  return blocks;
}

// Counts a copy or fill. A copy within the GPU makes two passes over its memory.
void count_transfer(long Counters::* total, std::size_t bytes, int passes = 1) {
  const Exclusive lock;
  ++counters().transfers;
  counters().*total += static_cast<long>(bytes);
  charge({.bytes = passes * static_cast<double>(bytes)});
}

int index_of(int card) {
  const std::vector<int> cards = visible_cards();
  return static_cast<int>(std::ranges::find(cards, card) - cards.begin());
}

bool is_pinned(const void* host) {
  const Exclusive lock;
  const auto* address = static_cast<const char*>(host);
  const auto block = pinned_blocks().lower_bound(address);
  return block != pinned_blocks().end() && address < block->first + block->second;
}

void demand_place(const void* data, std::size_t bytes, bool device, const char* what) {
  if (device) {
    demand_on_device(data, bytes, what);
  } else {
    demand(!on_device(data), "a copy's host side is in device memory");
  }
}

}  // namespace
}  // namespace asr::sim

using namespace asr::sim;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t /*error*/) { return "a simulated error"; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = static_cast<int>(card().driver);
  return cudaSuccess;
}

// On failure, the count is left unwritten.
cudaError_t cudaGetDeviceCount(int* count) {
  const cudaError_t status = find_device(0);
  if (status == cudaSuccess) *count = static_cast<int>(visible_cards().size());
  return status;
}

cudaError_t cudaSetDevice(int device) {
  const cudaError_t status = find_device(device);
  if (status == cudaSuccess) bind_card(visible_cards()[device]);
  return status;
}

cudaError_t cudaGetDevice(int* device) {
  const int index = index_of(current_card());
  *device = index < std::ssize(visible_cards()) ? index : 0;
  return find_device(0);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  *attributes = {.type = is_pinned(address) ? cudaMemoryTypeHost : cudaMemoryTypeUnregistered};
  if (const int holder = card_holding(address); holder >= 0)
    *attributes = {.type = cudaMemoryTypeDevice, .device = index_of(holder)};
  return find_device(0);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {.name = "simulated GPU"};
  properties->totalGlobalMem = total_memory();
  properties->major = static_cast<int>(card().capability / 10);
  properties->minor = static_cast<int>(card().capability % 10);
  const cudaError_t status = find_device(device);
  if (status == cudaSuccess) properties->uuid.bytes[0] = static_cast<char>(visible_cards()[device]);
  return status;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  demand(attribute == cudaFuncAttributeMaxDynamicSharedMemorySize,
         "only a kernel's shared memory can be set");
  return allow_shared_memory(kernel, value) ? cudaSuccess : failing(cudaErrorInvalidValue);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  attributes->ptxVersion = static_cast<int>(code_architecture());
  return card().capability >= 75 ? cudaSuccess : failing(cudaErrorNoKernelImageForDevice);
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = free_memory();
  *total = total_memory();
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** data, std::size_t bytes) {
  const Exclusive lock;
  demand_no_half_launched_collective();
  ++counters().allocations;
  *data = allocate(bytes);
  return *data != nullptr ? cudaSuccess : failing(cudaErrorMemoryAllocation);
}

// The real cudaFree may synchronise with the device, but does not promise to.
cudaError_t cudaFree(void* data) {
  demand_no_half_launched_collective();
  wait_for_collectives();
  if (data != nullptr) release(data);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** data, std::size_t bytes) {
  const Exclusive lock;
  *data = std::malloc(bytes);
  pinned_blocks()[static_cast<char*>(*data)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* data) {
  const Exclusive lock;
  demand(pinned_blocks().erase(static_cast<char*>(data)) == 1, "cudaFreeHost of memory that is not pinned");
  std::free(data);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  demand(flags == cudaStreamNonBlocking, "a blocking stream would wait for every user of the default one");
  *stream = new CUstream_st;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  poll_on_host(end_of(stream));  // the real call returns at once, and the queued work still runs
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  wait_on_host(end_of(stream));
  const Exclusive lock;
  return driver().illegal_address ? failing(cudaErrorIllegalAddress) : cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  if (poll_on_host(end_of(stream)) == Attempt::done) return cudaSuccess;
  std::this_thread::sleep_for(std::chrono::microseconds(200));  // lets other threads take the lock
  return cudaErrorNotReady;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  enqueue_attempt(stream, [mark = event->mark] { return run_until(mark); });
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st{.timed = (flags & cudaEventDisableTiming) == 0};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  // no work is queued on the legacy stream
  event->mark = stream == cudaStreamLegacy ? Mark() : end_of(stream);
  const Exclusive lock;
  event->launches_before = counters().launches;
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  wait_on_host(event->mark);
  return cudaSuccess;
}

// The simulator has no clock, so each launch counts as one millisecond.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const Exclusive lock;
  for (const CUevent_st* event : {start, end}) {
    demand(event->timed && event->launches_before >= 0, "an event's time was read, but it has recorded none");
    demand(event->mark.reached(), "an event's time was read without a wait for it");
  }
  *milliseconds = static_cast<float>(end->launches_before - start->launches_before);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* data, int value, std::size_t bytes, cudaStream_t stream) {
  demand_on_device(data, bytes, "a memset's target");
  if (value == 0) count_transfer(&Counters::copied_bytes, bytes);  // non-zero fills only poison freed blocks
  enqueue(stream, [=] { std::memset(data, value, bytes); });
  return cudaSuccess;
}

// Host memory is read or written only when the copy runs. An upload from pageable memory may block the host.
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  demand_place(to, bytes, kind != cudaMemcpyDeviceToHost, "a copy's target");
  demand_place(from, bytes, kind != cudaMemcpyHostToDevice, "a copy's source");
  demand(kind != cudaMemcpyHostToDevice || is_pinned(from), "an upload from pageable memory");
  const auto* source = static_cast<const char*>(from);
  const auto* target = static_cast<const char*>(to);
  demand(source + bytes <= target || target + bytes <= source, "a copy's two sides overlap");
  if (kind == cudaMemcpyDeviceToDevice) end_of(stream).queue->computes = true;
  const auto across =
      kind == cudaMemcpyHostToDevice ? &Counters::uploaded_bytes : &Counters::downloaded_bytes;
  count_transfer(kind == cudaMemcpyDeviceToDevice ? &Counters::copied_bytes : across, bytes,
                 kind == cudaMemcpyDeviceToDevice ? 2 : 1);
  if (DryRun::is_on() && kind == cudaMemcpyDeviceToHost) std::memset(to, 0, bytes);
  enqueue(stream, [=, queue = end_of(stream).queue.get()] {
    std::memcpy(to, from, bytes);
    if (!queue->computes) counters().second_stream_bytes += static_cast<long>(bytes);
  });
  return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
