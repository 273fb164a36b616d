#include "asr/core/pool.h"

#include <algorithm>
#include <limits>

#include "asr/core/check.h"
#include "asr/core/units.h"

namespace asr {
namespace {

constexpr std::size_t smallest_slab = std::size_t{32} << 20U;
constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

std::size_t whole_granules(std::size_t bytes) { return bytes / Memory::alignment * Memory::alignment; }

}  // namespace

Pool::Pool(std::unique_ptr<Memory> memory, PoolPolicy policy, PoolLimit limit)
    : memory_(std::move(memory)),
      policy_(policy),
      fraction_(limit.fraction),
      limit_(limit.bytes == 0 ? no_limit : whole_granules(limit.bytes)) {}

// Every live block keeps the pool alive, so all slabs are unused by the time it is destroyed.
Pool::~Pool() { release_idle_slabs(); }

void Pool::settle() {
  const std::scoped_lock lock(mutex_);
  if (settled_) return;
  release_idle_slabs();
  if (fraction_ > 0) {
    // Keep a 1% margin, because the free memory is only an estimate.
    const auto usable = static_cast<double>(reserved_ + memory_->figures().usable()) * 0.99;
    limit_ = std::clamp(whole_granules(static_cast<std::size_t>(fraction_ * usable)), reserved_, limit_);
  }
  if (const std::size_t rest = limit_ - reserved_; policy_ == PoolPolicy::preallocate && rest > 0) {
    if (!add_slab(rest)) {
      throw OutOfMemory(fmt::format("cannot preallocate {}: {}", format_bytes(limit_), describe_device()),
                        "lower the memory limit", "memory_limit");
    }
    memory_->commit(free_.rbegin()->second, rest);
  }
  settled_ = true;
}

std::shared_ptr<void> Pool::allocate(std::size_t bytes) {
  // Unpooled blocks keep their exact size, so that a sanitizer's red zone starts at their last byte.
  const std::size_t granule = policy_ == PoolPolicy::unpooled ? 1 : Memory::alignment;
  std::byte* address = take(round_up(std::max<std::size_t>(bytes, 1), granule));
  return {address, [pool = shared_from_this()](std::byte* block) { pool->give_back(block); }};
}

void Pool::trim() {
  const std::scoped_lock lock(mutex_);
  if (policy_ != PoolPolicy::preallocate) release_idle_slabs();
}

PoolStats Pool::stats() const {
  const std::scoped_lock lock(mutex_);
  PoolStats stats = stats_;
  stats.cached_bytes = reserved_ - stats.live_bytes;
  return stats;
}

std::byte* Pool::take(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  auto fit = free_.lower_bound({bytes, nullptr});
  if (fit == free_.end()) {
    grow(bytes);
    fit = free_.lower_bound({bytes, nullptr});
  }
  std::byte* address = fit->second;
  free_.erase(fit);

  Block& block = blocks_.at(address);
  if (const std::size_t rest = block.bytes - bytes; rest > 0) {
    blocks_.emplace(address + bytes, Block{rest, block.slab, true});
    free_.emplace(rest, address + bytes);
  }
  block.bytes = bytes;
  block.free = false;
  stats_.live_bytes += bytes;
  stats_.peak_bytes = std::max(stats_.peak_bytes, stats_.live_bytes);
  return address;
}

void Pool::give_back(std::byte* address) {
  const std::scoped_lock lock(mutex_);
  const auto block = blocks_.find(address);
  memory_->retire(address, block->second.bytes);
  block->second.free = true;
  stats_.live_bytes -= block->second.bytes;
  free_.emplace(block->second.bytes, address);
  absorb_next(block);
  if (block != blocks_.begin()) absorb_next(std::prev(block));
  if (policy_ == PoolPolicy::unpooled) release_idle_slabs();
}

// Merges a block with the one after it, if both are free and in one slab.
void Pool::absorb_next(Blocks::iterator block) {
  const auto next = std::next(block);
  if (next == blocks_.end() || !block->second.free || !next->second.free) return;
  if (next->second.slab != block->second.slab) return;
  free_.erase({block->second.bytes, block->first});
  free_.erase({next->second.bytes, next->first});
  block->second.bytes += next->second.bytes;
  free_.emplace(block->second.bytes, block->first);
  blocks_.erase(next);
}

void Pool::grow(std::size_t bytes) {
  if (settled_ && policy_ == PoolPolicy::preallocate) out_of_memory(bytes);
  if (settled_ && policy_ == PoolPolicy::grow) {
    // Growing geometrically leaves spare room, so that batches of new shapes soon stop needing new slabs.
    const std::size_t generous = round_up(std::max({bytes, smallest_slab, reserved_ / 2}), Memory::alignment);
    if (add_slab(std::max(bytes, std::min(generous, limit_ - reserved_)))) return;
    release_idle_slabs();
  }
  if (!add_slab(bytes)) out_of_memory(bytes);
}

bool Pool::add_slab(std::size_t bytes) {
  if (bytes > limit_ - reserved_) return false;
  auto* slab = static_cast<std::byte*>(memory_->allocate(bytes));
  if (slab == nullptr) return false;
  blocks_.emplace(slab, Block{bytes, slab, true});
  free_.emplace(bytes, slab);
  reserved_ += bytes;
  ++stats_.slabs_allocated;
  return true;
}

void Pool::release_idle_slabs() {
  std::erase_if(free_, [&](const auto& entry) {
    const auto block = blocks_.find(entry.second);
    const auto next = std::next(block);
    std::byte* slab = block->second.slab;
    if (block->first != slab || (next != blocks_.end() && next->second.slab == slab)) return false;
    reserved_ -= block->second.bytes;
    blocks_.erase(block);
    memory_->release(slab);
    return true;
  });
}

std::string Pool::describe_device() const {
  const MemoryFigures device = memory_->figures();
  return fmt::format(
      "the device has {} free of {}{}", format_bytes(device.free), format_bytes(device.total),
      device.headroom > 0 ? ", and keeps " + format_bytes(device.headroom) + " for its libraries" : "");
}

void Pool::out_of_memory(std::size_t bytes) const {
  throw OutOfMemory(fmt::format(
      "out of memory: {} more is needed, with {} in use and {} cached ({}{})", format_bytes(bytes),
      format_bytes(stats_.live_bytes), format_bytes(reserved_ - stats_.live_bytes),
      limit_ == no_limit ? "" : "the limit is " + format_bytes(limit_) + "; ", describe_device()));
}

}  // namespace asr
