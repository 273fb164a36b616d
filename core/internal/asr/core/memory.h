#pragma once

#include <cstddef>
#include <memory>

namespace asr {

/// A device's memory, in bytes. Other processes may change `free` at any time.
struct MemoryFigures {
  std::size_t free = 0;
  std::size_t total = 0;
  std::size_t headroom = 0;  ///< Memory that the pool leaves free for libraries such as cuDNN.

  std::size_t usable() const { return free > headroom ? free - headroom : 0; }
};

/// Allocates, copies and clears raw memory on one device. Copies and fills run in order with the kernels on
/// the context's stream.
class Memory {
 public:
  /// The alignment of every allocation, in bytes.
  static constexpr std::size_t alignment = 256;

  virtual ~Memory() = default;

  virtual MemoryFigures figures() = 0;
  /// Returns null if the device does not have enough free memory.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* data) = 0;
  /// Backs an allocation with physical memory now, so that a shortage shows before any work is done.
  virtual void commit(void* data, std::size_t bytes) = 0;
  /// Called when part of an allocation returns to the pool. The simulated GPU fills that part with NaN.
  virtual void retire(void* /*data*/, std::size_t /*bytes*/) {}

  virtual void upload(void* device, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* device, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void zero(void* data, std::size_t bytes) = 0;
  /// An asynchronous host-to-device copy that overlaps the context's stream. Its destructor waits for it.
  class Transfer {
   public:
    virtual ~Transfer() = default;
    /// Makes all work that is queued on the context's stream from now on wait for this copy.
    virtual void precede_queued_work() = 0;
  };
  /// Allocates pinned (page-locked) host memory, which a GPU can read directly. Returns null if it cannot.
  virtual std::shared_ptr<void> pin(std::size_t /*bytes*/) { return nullptr; }
  /// Starts an asynchronous copy from pinned memory, which must not change until the copy ends. The copy
  /// starts after the work that is already queued.
  virtual std::unique_ptr<Transfer> start_upload(void* /*device*/, const void* /*pinned*/,
                                                 std::size_t /*bytes*/) {
    return nullptr;
  }

  /// Waits for all queued work. Among the other methods, only `download` and `release` also wait.
  virtual void synchronize() {}
};

/// Returns the CPU's implementation of Memory. It zeroes large blocks on `threads` threads.
std::unique_ptr<Memory> host_memory(int threads = 1);

}  // namespace asr
