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

/// The most that a pool reserves: the lower of these, leaving out any that is 0.
struct PoolLimit {
  std::size_t bytes = 0;
  double fraction = 0;  ///< Of the memory that is usable when the pool settles.
};

/// Best-fit allocator over slabs of one device's memory. Blocks split when taken and merge when returned.
///
/// A returned block may be handed out again at once. That is safe on one stream, whose work runs in order;
/// whoever uses a block on another stream holds it until that work is done. Thread-safe.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  Pool(std::unique_ptr<Memory> memory, PoolPolicy policy, PoolLimit limit);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// Turns a fraction into bytes, and preallocates. Until then the pool takes only what it is asked for.
  void settle();

  /// A block that keeps the pool alive and returns to it. Throws OutOfMemory.
  std::shared_ptr<void> allocate(std::size_t bytes);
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
  Blocks blocks_;                                      // by address
  std::set<std::pair<std::size_t, std::byte*>> free_;  // by size
  std::size_t reserved_ = 0;
  PoolStats stats_;
};

/// The most that a context could hold: its device's memory, or its limit. Unlike the free memory, this is the
/// same in every run.
std::size_t memory_capacity(Context& ctx);

}  // namespace asr
