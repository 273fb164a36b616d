#include "simulated_gpu/threads.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <cstdint>
#include <cstring>
#include <deque>
#include <map>
#include <vector>

#include "simulated_gpu/card.h"
#include "simulated_gpu/memory.h"
#include "simulated_gpu/streams.h"
#include "simulated_gpu/traffic.h"

// NOLINTBEGIN(readability-identifier-naming)
uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;
// NOLINTEND(readability-identifier-naming)

namespace asr::sim {
namespace {

constexpr std::size_t shared_limit = std::size_t{48} << 10U;
constexpr std::size_t largest_shared_memory = std::size_t{227} << 10U;
constexpr std::size_t shared_margin = 1024;

}  // namespace
}  // namespace asr::sim

namespace asr::kernels::cuda {
// The storage behind the kernels' `extern __shared__` array.
// NOLINTNEXTLINE(modernize-avoid-c-arrays, misc-use-internal-linkage)
alignas(128) thread_local float4
    block_memory[(sim::largest_shared_memory + sim::shared_margin) / sizeof(float4)];
}  // namespace asr::kernels::cuda

namespace asr::sim {
namespace {

namespace context = boost::context;

constexpr unsigned warp_size = 32;

thread_local Work declared;
std::size_t launched_shared_bytes = 0;
std::map<std::pair<int, const void*>, std::size_t> allowed_shared_bytes;  // keyed by GPU and kernel

struct Shuffle {
  float offered;
  int lane_mask;
  float received;
};

void shuffle(void* const* records) {
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    auto& own = *static_cast<Shuffle*>(records[lane]);
    own.received = static_cast<const Shuffle*>(records[lane ^ own.lane_mask])->offered;
  }
}

enum class Wait : std::uint8_t { nothing, warp, block, finished };

struct Stack {
  const void* bottom = nullptr;
  std::size_t bytes = 0;
};

// AddressSanitizer must be told of each change of stack.
void switch_to(context::fiber& other, [[maybe_unused]] Stack& its_stack) {
#ifdef __SANITIZE_ADDRESS__
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, its_stack.bottom, its_stack.bytes);
  other = std::move(other).resume();
  __sanitizer_finish_switch_fiber(fake_stack, &its_stack.bottom, &its_stack.bytes);
#else
  other = std::move(other).resume();
#endif
}

// A fiber that runs the CUDA thread with one given index, in each block in turn.
class Worker {
 public:
  Worker() {
    context::fixedsize_stack allocator(std::size_t{128} << 10U);
    const context::stack_context stack = allocator.allocate();
    own_stack_ = {static_cast<char*>(stack.sp) - stack.size, stack.size};
    fiber_ =
        context::fiber(std::allocator_arg, context::preallocated(stack.sp, stack.size, stack), allocator,
                       [this](context::fiber&& scheduler) -> context::fiber { serve(std::move(scheduler)); });
  }

  void start(const std::function<void()>& kernel, uint3 index) {
    kernel_ = &kernel;
    index_ = index;
    wait = Wait::nothing;
  }

  void run() {
    running = this;
    threadIdx = index_;
    switch_to(fiber_, own_stack_);
  }

  void pause(Wait reason, int at_line) {
    wait = reason;
    line = at_line;
    switch_to(scheduler_, scheduler_stack_);
  }

  static inline Worker* running = nullptr;

  Wait wait = Wait::finished;
  int line = 0;
  void* record = nullptr;
  void (*collective)(void* const*) = nullptr;
  std::vector<PendingCopy> copies;
  bool vote = true;

 private:
  [[noreturn]] void serve(context::fiber&& scheduler) {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(nullptr, &scheduler_stack_.bottom, &scheduler_stack_.bytes);
#endif
    scheduler_ = std::move(scheduler);
    for (;;) {
      (*kernel_)();
      demand(copies.empty(), "a thread ended with cp.async copies pending");
      pause(Wait::finished, 0);
    }
  }

  context::fiber fiber_;
  context::fiber scheduler_;
  Stack own_stack_;
  Stack scheduler_stack_;
  const std::function<void()>* kernel_ = nullptr;
  uint3 index_{};
};

using Workers = std::span<Worker* const>;

// Returns the first `count` workers. They are never destroyed, since that would unwind each fiber.
Workers workers(std::size_t count) {
  static auto& all = *new std::vector<Worker*>;
  while (all.size() < count) all.push_back(new Worker);
  return std::span(all).first(count);
}

std::size_t in_order(std::size_t turn, std::size_t count) {
  return card().reverse != 0 ? count - 1 - turn : turn;
}

bool wait_alike(Workers group) {
  return std::ranges::all_of(group, [&](const Worker* each) {
    return each->wait == group[0]->wait && each->line == group[0]->line &&
           (each->wait != Wait::warp || each->collective == group[0]->collective);
  });
}

// Runs a warp's lanes until they finish or reach a block-wide barrier.
void run_warp(Workers lanes) {
  for (;;) {
    for (std::size_t turn = 0; turn < lanes.size(); ++turn) lanes[in_order(turn, lanes.size())]->run();
    demand(wait_alike(lanes),
           "divergent barrier: the lanes of a warp wait at different places, or some have left");
    if (lanes[0]->wait != Wait::warp) return;
    std::array<void*, warp_size> records{};
    std::ranges::transform(lanes, records.begin(), &Worker::record);
    lanes[0]->collective(records.data());
  }
}

void run_block(const std::function<void()>& kernel, Workers threads) {
  for (unsigned i = 0; i < threads.size(); ++i) {
    threads[i]->start(kernel, {i % blockDim.x, i / blockDim.x % blockDim.y, i / blockDim.x / blockDim.y});
  }
  const std::size_t warps = threads.size() / warp_size;
  while (threads[0]->wait != Wait::finished) {
    for (std::size_t turn = 0; turn < warps; ++turn)
      run_warp(threads.subspan(in_order(turn, warps) * warp_size, warp_size));
    demand(wait_alike(threads),
           "divergent barrier: the warps of a block wait at different places, or some have left");
    const bool unanimous = std::ranges::all_of(threads, &Worker::vote);
    for (Worker* thread : threads) thread->vote = unanimous;
  }
}

void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& kernel) {
  launched_shared_bytes = config.dynamicSmemBytes;
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  const Workers threads = workers(std::size_t{blockDim.x} * blockDim.y * blockDim.z);
  const std::span shared = std::as_writable_bytes(std::span(kernels::cuda::block_memory));
  const std::span margin = shared.subspan(config.dynamicSmemBytes, shared_margin);
  constexpr std::byte nan{0xFF};
  std::ranges::fill(margin, nan);
  ASAN_POISON_MEMORY_REGION(margin.data(), margin.size());

  const std::size_t blocks = std::size_t{gridDim.x} * gridDim.y * gridDim.z;
  for (std::size_t turn = 0; turn < blocks; ++turn) {
    const auto block = static_cast<unsigned>(in_order(turn, blocks));
    blockIdx = {block % gridDim.x, block / gridDim.x % gridDim.y, block / gridDim.x / gridDim.y};
    std::memset(shared.data(), static_cast<int>(nan), config.dynamicSmemBytes);
    run_block(kernel, threads);
  }
  ASAN_UNPOISON_MEMORY_REGION(margin.data(), margin.size());
  demand(std::ranges::count(margin, nan) == std::ssize(margin),
         "overrun: a kernel wrote past its shared memory");
}

}  // namespace

void declare_cost(double bytes, double flops, bool on_tensor_cores) {
  declared = {bytes, flops, on_tensor_cores, on_tensor_cores ? rate::own_tensor_cores : rate::own_f32};
}

void launch_grid(const cudaLaunchConfig_t& config, const void* kernel, const char* name,
                 std::function<void()> thread) {
  const dim3 grid = config.gridDim;
  const dim3 block = config.blockDim;
  const std::size_t threads = std::size_t{block.x} * block.y * block.z;
  demand(grid.x > 0 && grid.y > 0 && grid.z > 0 && grid.x < 1U << 31U && grid.y <= 65535 && grid.z <= 65535,
         "illegal grid");
  demand(threads > 0 && threads <= 1024 && block.z <= 64 && threads % warp_size == 0, "illegal block");
  const Exclusive lock;
  demand(config.dynamicSmemBytes <= std::max(shared_limit, allowed_shared_bytes[{current_card(), kernel}]),
         "more shared memory than a kernel has without asking");
  enqueue_launch(config.stream, declared, [config, name, bytes = declared.bytes, thread = std::move(thread)] {
    TrafficAudit::observe(name, bytes, [&] { run_grid(config, thread); });
  });
}

void check_argument(std::span<const std::byte> argument) {
  const std::uintptr_t page = sysconf(_SC_PAGESIZE);
  for (; argument.size() >= sizeof(void*); argument = argument.subspan(sizeof(void*))) {
    char* word = nullptr;
    std::memcpy(static_cast<void*>(&word), argument.data(), sizeof word);
    const auto value = reinterpret_cast<std::uintptr_t>(word);
    if (value >> 46U == 0 || on_device(word)) continue;  // too small for a pointer, or on the device
    unsigned char resident = 0;
    demand(mincore(word - (value % page), 1, &resident) != 0, "a host pointer was given to a kernel");
  }
}

bool block_barrier(int line, bool vote) {
  Worker& self = *Worker::running;
  self.vote = vote;
  self.pause(Wait::block, line);
  return self.vote;
}

float exchange_in_warp(unsigned members, float value, int lane_mask, int line) {
  demand(members == ~0U && lane_mask >= 0 && lane_mask < 32, "only whole warps are simulated");
  Shuffle own{value, lane_mask, 0};
  meet_in_warp(&own, shuffle, line);
  return own.received;
}

void meet_in_warp(void* record, void (*collective)(void* const*), int line) {
  Worker& self = *Worker::running;
  self.record = record;
  self.collective = collective;
  self.pause(Wait::warp, line);
}

bool in_shared_memory(const void* address, std::size_t bytes) {
  const auto offset = reinterpret_cast<std::uintptr_t>(address) -
                      reinterpret_cast<std::uintptr_t>(kernels::cuda::block_memory);
  return offset < launched_shared_bytes && offset + bytes <= launched_shared_bytes;
}

// The maximum shared memory per block is from the CUDA programming guide's table of compute capabilities.
bool allow_shared_memory(const void* kernel, std::size_t bytes) {
  const std::map<long, std::size_t> kib{{75, 64}, {80, 163}, {90, 227}, {100, 227}};
  if (bytes > (kib.contains(card().capability) ? kib.at(card().capability) : 99) << 10U) return false;
  const Exclusive lock;
  allowed_shared_bytes[{current_card(), kernel}] = bytes;
  return true;
}

long code_architecture() { return std::min(card().capability, card().newest_code); }

std::vector<PendingCopy>& pending_copies() { return Worker::running->copies; }

}  // namespace asr::sim
