#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "asr/core/device.h"

namespace asr {

class Pool;
class Tape;

enum class PoolPolicy : std::uint8_t {
  grow,         ///< Adds slabs on demand.
  preallocate,  ///< Reserves the limit (2 GiB if there is none) at once, and never more.
  unpooled,     ///< One allocation a tensor, so that sanitizers see overruns.
};

struct PoolStats {
  std::size_t live_bytes = 0;    ///< Held by tensors.
  std::size_t cached_bytes = 0;  ///< Reserved and free.
  std::size_t peak_bytes = 0;    ///< The most that was ever live.
  std::size_t slabs_allocated = 0;
};

/// The operand type of matrix products. Everything else is f32.
enum class Precision : std::uint8_t { automatic, f32, bf16 };

struct ContextOptions {
  PoolPolicy pool = PoolPolicy::grow;
  std::size_t memory_limit = 0;  ///< Bytes that the pool may reserve; 0 for no limit.
  int threads = 0;               ///< 0 for every core that the process may use.
  Precision precision = Precision::automatic;
};

/// What random ops are keyed by. They keep no state, so equal keys give equal results in any batch.
struct RandomState {
  std::uint64_t seed = 0;
  std::int64_t step = 0;
  std::vector<std::int64_t> utterances;  ///< Each batch row's index in its corpus; empty for 0, 1, 2...
};

/// One device's resources, for one thread at a time. Tensors may outlive it.
class Context {
 public:
  explicit Context(Device device = Device::cpu(), const ContextOptions& options = {});
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  Device device() const { return device_; }
  int threads() const { return threads_; }
  Precision requested_precision() const { return precision_; }
  PoolStats pool_stats() const;
  RandomState& random() { return random_; }

  /// The tape that is recording, or null.
  Tape* tape() const { return tape_; }

 private:
  friend class Tape;
  friend struct ContextAccess;

  Device device_;
  int threads_;
  Precision precision_;
  std::shared_ptr<Pool> pool_;
  std::shared_ptr<void> back_end_;
  RandomState random_;
  Tape* tape_ = nullptr;
};

}  // namespace asr
