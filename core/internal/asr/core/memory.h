#pragma once

#include <cstddef>
#include <memory>

namespace asr {

/// One device's raw memory. Copies and fills are ordered with the kernels on the context's stream.
class Memory {
 public:
  /// Of every allocation, in bytes.
  static constexpr std::size_t alignment = 256;

  virtual ~Memory() = default;

  /// Null when the device has no room.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* data) = 0;
  /// Makes an allocation resident now, so that a shortage shows before any work is done.
  virtual void commit(void* data, std::size_t bytes) = 0;

  virtual void upload(void* device, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* device, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void zero(void* data, std::size_t bytes) = 0;
};

std::unique_ptr<Memory> host_memory();

}  // namespace asr
