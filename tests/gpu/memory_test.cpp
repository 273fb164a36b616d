#include <numeric>

#include "asr/kernels/back_end.h"
#include "gpu/card.h"
#include "simulated_gpu/memory.h"
#include "support/project.h"

namespace asr::test {

using sim::mib;

TEST_CASE("Uploads run in order on a second CUDA stream, without blocking the host", "[memory]") {
  Context ctx(Device::cuda());
  std::vector<std::int32_t> numbers(5 * mib / 4);
  const Tensor tensor = Tensor::empty(ctx, {std::ssize(numbers)}, DType::i32);
  const Tensor copies = Tensor::empty(ctx, {9, std::ssize(numbers)}, DType::i32);
  const sim::Counters before = sim::counters();
  for (Index turn = 0; turn < 9; ++turn) {  // 45 MiB in all, so that the first upload buffer is reused
    std::iota(numbers.begin(), numbers.end(), turn * std::ssize(numbers));
    tensor.upload(ctx, numbers.data(), tensor.bytes());
    copies.slice(turn, turn + 1).copy_from(ctx, tensor);
    CHECK(sim::counters().host_waits - before.host_waits == (turn < 6 ? 0 : 1));
  }
  std::vector<std::int32_t> expected(copies.elements());
  std::iota(expected.begin(), expected.end(), 0);
  CHECK((copies.to_host<std::int32_t>(ctx) == expected));
  CHECK(sim::counters().second_stream_bytes - before.second_stream_bytes == 45 * mib);
}

TEST_CASE("A growing GPU memory pool takes only what it needs, and a context frees everything", "[memory]") {
  const std::size_t free = sim::free_memory();
  {
    Context ctx(Device::cuda());
    kernels::start_back_end(ctx);
    const Tensor tensor = Tensor::zeros(ctx, {1000});
    CHECK(free - sim::free_memory() < 128 * mib);
  }
  CHECK(sim::free_memory() == free);
}

TEST_CASE("Preallocation takes a size or a fraction of the memory left by the libraries, with headroom",
          "[memory]") {
  const FittedCard card({.memory_mib = 6144, .taken_mib = 1000});
  const auto reserved_mib = [](ContextOptions options) {
    options.pool = PoolPolicy::preallocate;
    Context ctx(Device::cuda(), options);
    kernels::start_back_end(ctx);
    CHECK(sim::free_memory() >= 768 * mib);
    return ctx.pool_stats().cached_bytes / mib;
  };
  constexpr std::size_t usable =
      (6144 - 1000 - 768 - 32 - 48) * 99 / 100;  // minus headroom, upload buffers and libraries
  CHECK(reserved_mib({}) == usable);
  CHECK(reserved_mib({.memory_fraction = 0.5}) == usable / 2);
  CHECK(reserved_mib({.memory_limit = 300 * mib}) == 300);
  CHECK(error_of([&] { reserved_mib({.memory_limit = 5000 * mib}); }) ==
        Mentions{"cannot preallocate 4.9 GiB", "4.9 GiB free of 6.0 GiB", "keeps 768.0 MiB", "lower"});
}

TEST_CASE("On a full GPU the memory pool frees its cache, then fails with the sizes in its message",
          "[memory]") {
  const FittedCard card({.memory_mib = 1024});
  Context ctx(Device::cuda());
  kernels::start_back_end(ctx);
  const auto take = [&](Index mebibytes) { return Tensor::empty(ctx, {mebibytes, mib / 4}); };
  take(500);
  const Tensor large = take(700);
  CHECK(error_of([&] { take(200); }) ==
        Mentions{"200.0 MiB more", "700.0 MiB in use", "244.0 MiB free of 1.0 GiB"});
  CHECK(Tensor::zeros(ctx, {2}).to_host(ctx) == std::vector<float>(2));
}

TEST_CASE("A training step synchronises with the GPU once, and allocates no GPU memory", "[memory]") {
  Project project;
  project.config.epochs = 2;
  std::vector<sim::Counters> counts;
  project.after_step = [&] { counts.push_back(sim::counters()); };
  project.run();
  REQUIRE(counts.size() == 20);
  CHECK(counts.back().allocations == counts.front().allocations);
  for (std::size_t step = 1; step < counts.size(); ++step) {
    CAPTURE(step);
    if (step == 10) continue;  // validation and a checkpoint ran before this step
    CHECK(counts[step].host_waits - counts[step - 1].host_waits == 1);
  }
}

}  // namespace asr::test
