#pragma once

#include <cstddef>
#include <memory>

namespace asr {

/// In bytes. Other processes change `free` at any time.
struct MemoryFigures {
  std::size_t free = 0;
  std::size_t total = 0;
  std::size_t headroom = 0;  ///< What the pool leaves free for others.

  std::size_t usable() const { return free > headroom ? free - headroom : 0; }
};

/// One device's raw memory. Copies and fills are ordered with the kernels on the context's stream.
class Memory {
 public:
  /// Of every allocation, in bytes.
  static constexpr std::size_t alignment = 256;

  virtual ~Memory() = default;

  virtual MemoryFigures figures() = 0;
  /// Null when the device has no room.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* data) = 0;
  /// Makes an allocation resident now, so that a shortage shows before any work is done.
  virtual void commit(void* data, std::size_t bytes) = 0;
  /// A part of an allocation has returned to the pool.
  virtual void retire(void* /*data*/, std::size_t /*bytes*/) {}

  virtual void upload(void* device, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* device, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void zero(void* data, std::size_t bytes) = 0;
  /// An upload that is under way beside the context's stream. Its destructor waits for it.
  class Transfer {
   public:
    virtual ~Transfer() = default;
    /// Work that is queued from now on waits for the upload.
    virtual void precede_queued_work() = 0;
  };
  /// Host memory that a GPU can read by itself. Null if there is none to be had.
  virtual std::shared_ptr<void> pin(std::size_t /*bytes*/) { return nullptr; }
  /// From such memory, which must stay as it is. The copy starts after the work that is queued now.
  virtual std::unique_ptr<Transfer> start_upload(void* /*device*/, const void* /*pinned*/,
                                                 std::size_t /*bytes*/) {
    return nullptr;
  }

  /// Waits for all queued work. Of the other calls, only `download` and `release` do.
  virtual void synchronize() {}
};

/// It clears large blocks on so many threads.
std::unique_ptr<Memory> host_memory(int threads = 1);

}  // namespace asr
