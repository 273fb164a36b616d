#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "asr/core/context.h"
#include "asr/core/memory.h"

namespace asr {

/// The most memory that a pool may reserve. The lower of the two limits applies, and 0 means no limit.
struct PoolLimit {
  std::size_t bytes = 0;
  double fraction = 0;  ///< A fraction of the device memory that is usable when `Pool::settle` is called.
};

/// A thread-safe caching allocator for one device. It reserves large slabs, and serves each request from the
/// best-fitting free block. Blocks are split when allocated and merged when freed.
///
/// A freed block may be reused at once. That is safe on one stream, whose work runs in order. Code that uses
/// a block on another stream must hold the block until that work is done.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  Pool(std::unique_ptr<Memory> memory, PoolPolicy policy, PoolLimit limit);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// Ends the start-up phase: converts a fractional limit to bytes, and preallocates if the policy says so.
  /// Before this call, the pool reserves exactly what each request needs.
  void settle();

  /// Allocates a block, which keeps the pool alive and returns to it when released. Throws OutOfMemory.
  std::shared_ptr<void> allocate(std::size_t bytes);
  /// Returns the slabs that no tensor uses to the device, unless the pool was preallocated.
  void trim();
  PoolStats stats() const;
  Memory& memory() { return *memory_; }

 private:
  struct Block {
    std::size_t bytes;
    std::byte* slab;
    bool free;
  };
  using Blocks = std::map<std::byte*, Block>;

  std::byte* take(std::size_t bytes);
  void give_back(std::byte* address);
  void grow(std::size_t bytes);
  bool add_slab(std::size_t bytes);
  void release_idle_slabs();
  void absorb_next(Blocks::iterator block);
  std::string describe_device() const;
  [[noreturn]] void out_of_memory(std::size_t bytes) const;

  std::unique_ptr<Memory> memory_;
  PoolPolicy policy_;
  double fraction_;

  mutable std::mutex mutex_;
  std::size_t limit_;
  bool settled_ = false;
  Blocks blocks_;                                      // All blocks, ordered by address.
  std::set<std::pair<std::size_t, std::byte*>> free_;  // The free blocks, ordered by size.
  std::size_t reserved_ = 0;
  PoolStats stats_;
};

/// Returns the most bytes that a context could hold: its device's total memory, or its memory limit. Unlike
/// the free memory, this is the same in every run.
std::size_t memory_capacity(Context& ctx);

}  // namespace asr
