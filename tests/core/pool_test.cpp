#include "asr/core/pool.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "asr/core/random.h"
#include "asr/core/units.h"
#include "support/catch.h"

namespace asr::test {
namespace {

constexpr std::size_t kib = 1024;
constexpr std::size_t mib = kib * kib;

std::shared_ptr<Pool> make_pool(PoolPolicy policy, std::size_t limit = 0) {
  auto pool = std::make_shared<Pool>(host_memory(), policy, PoolLimit{limit});
  pool->settle();
  return pool;
}

}  // namespace

TEST_CASE("Length bucketing gives 16 lengths per doubling, and pads by at most a sixteenth", "[pool]") {
  std::set<Index> buckets;
  for (Index length = 0; length <= 2048; ++length) {
    const Index bucket = coarse_length(length);
    REQUIRE(bucket >= length);
    REQUIRE(bucket <= length + (length / 16));  // Pinned buffers are sized by this bound.
    if (length > 1024) buckets.insert(bucket);
  }
  CHECK(buckets.size() == 16);
}

TEST_CASE("The memory pool allocates the best-fitting block, and merges freed blocks", "[pool]") {
  const auto pool = make_pool(PoolPolicy::preallocate, 16 * kib);
  std::vector<std::shared_ptr<void>> blocks;
  for (const std::size_t size : {8, 1, 2, 5}) blocks.push_back(pool->allocate(size * kib));
  const void* small_hole = blocks[2].get();
  blocks[0].reset();
  blocks[2].reset();
  CHECK(pool->allocate(2 * kib).get() == small_hole);
  CHECK_THROWS_AS(pool->allocate(9 * kib), OutOfMemory);
  blocks[1].reset();
  CHECK(pool->allocate(11 * kib) != nullptr);
  CHECK(pool->stats().live_bytes == 5 * kib);
  CHECK(pool->stats().cached_bytes == 11 * kib);
  CHECK(pool->stats().peak_bytes == 16 * kib);
  CHECK(pool->stats().slabs_allocated == 1);
}

TEST_CASE("A growing memory pool releases unused slabs to stay under its limit", "[pool]") {
  const auto pool = make_pool(PoolPolicy::grow, 100 * mib);
  CHECK(pool->stats().cached_bytes == 0);
  CHECK(pool->allocate(40 * mib) != nullptr);
  const std::shared_ptr<void> large = pool->allocate(90 * mib);
  CHECK(pool->stats().cached_bytes <= 10 * mib);
  CHECK(error_of([&] { pool->allocate(11 * mib); }) ==
        Mentions{"11.0 MiB more", "90.0 MiB in use", "limit is 100.0 MiB"});
  CHECK(pool->allocate(10 * mib) != nullptr);
}

TEST_CASE("The memory pool's blocks are aligned and never overlap, under every policy", "[pool]") {
  for (const PoolPolicy policy : {PoolPolicy::grow, PoolPolicy::preallocate, PoolPolicy::unpooled}) {
    const auto pool = make_pool(policy, 4 * mib);
    Random random(3);
    std::vector<std::pair<std::shared_ptr<void>, std::size_t>> slots(40);
    bool intact = true;
    for (int turn = 0; turn < 3000; ++turn) {
      const auto index = static_cast<char>(random.below(std::ssize(slots)));
      auto& [block, size] = slots[static_cast<unsigned char>(index)];
      intact = intact && std::string_view(static_cast<char*>(block.get()), size) == std::string(size, index);
      size = random.below(20'000);
      block = pool->allocate(size);
      intact = intact && reinterpret_cast<std::uintptr_t>(block.get()) % Memory::alignment == 0;
      std::memset(block.get(), index, size);
    }
    CHECK(intact);
    slots.clear();
    CHECK(pool->stats().live_bytes == 0);
    CHECK(pool->stats().cached_bytes == (policy == PoolPolicy::unpooled ? 0 : 4 * mib));
    CHECK(pool->allocate(4 * mib) != nullptr);
  }
}

TEST_CASE("The memory pool's statistics stay exact through random allocations, including failed ones",
          "[pool]") {
  constexpr std::size_t limit = 256 * mib;
  for (int seed = 0; seed < 20; ++seed) {
    const auto pool = make_pool(PoolPolicy::grow, limit);
    Random random(seed);
    std::vector<std::pair<std::shared_ptr<void>, std::size_t>> slots(12);
    std::size_t live = 0;
    std::size_t peak = 0;
    int refusals = 0;
    for (int turn = 0; turn < 200; ++turn) {
      auto& [block, size] = slots[random.below(std::ssize(slots))];
      block.reset();
      live -= size;
      size = Memory::alignment * (1 + random.below(std::int64_t{1} << (12 + random.below(9))));
      if (error_of([&, &held = block, bytes = size] { held = pool->allocate(bytes); }) != "no error") {
        size = 0;
        ++refusals;
      }
      peak = std::max(peak, live += size);
      const PoolStats stats = pool->stats();
      CAPTURE(seed, turn);
      REQUIRE((stats.live_bytes == live && stats.peak_bytes == peak && live + stats.cached_bytes <= limit));
    }
    CHECK((refusals > 0 && refusals < 100));
    slots.clear();
    CHECK(pool->allocate(limit) != nullptr);
  }
}

}  // namespace asr::test
