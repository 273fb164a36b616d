#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <typeindex>
#include <vector>

#include "asr/core/device.h"

namespace asr {

class Pool;
class Profile;
class Tape;

enum class PoolPolicy : std::uint8_t {
  grow,         ///< Adds slabs on demand.
  preallocate,  ///< Reserves the limit at once, and never more. The default is 2 GiB, or all of a GPU.
  unpooled,     ///< One allocation a tensor, so that sanitizers see overruns.
};

struct PoolStats {
  std::size_t live_bytes = 0;    ///< Held by tensors.
  std::size_t cached_bytes = 0;  ///< Reserved and free.
  std::size_t peak_bytes = 0;    ///< The most that was ever live.
  std::size_t slabs_allocated = 0;
};

/// The number format for matrix multiplication, and on a GPU for attention, convolutions and LSTMs too; every
/// op takes and gives f32. TF32 is f32 with 10 bits of mantissa. A device without it uses f32, as does a GPU
/// without bf16.
enum class Precision : std::uint8_t { automatic, f32, bf16, tf32 };

struct ContextOptions {
  PoolPolicy pool = PoolPolicy::grow;
  std::size_t memory_limit = 0;  ///< Bytes that the pool may reserve; 0 for no limit.
  int threads = 0;               ///< 0 for every core that the process may use.
  Precision precision = Precision::automatic;
  double memory_fraction = 0;  ///< A limit as a share of the device's free memory, less a GPU's headroom.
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
  /// Throws, naming the cause, if the device cannot be used.
  explicit Context(Device device = Device::cpu(), const ContextOptions& options = {});
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  Device device() const { return device_; }
  /// As they were given.
  const ContextOptions& options() const { return options_; }
  int threads() const { return threads_; }
  Precision requested_precision() const { return options_.precision; }
  PoolStats pool_stats() const;
  /// Waits until the device has done its queued work. Downloads wait by themselves.
  void synchronize();
  RandomState& random() { return random_; }

  /// The tape that is recording, or null.
  Tape* tape() const { return tape_; }

 private:
  friend class Tape;
  friend struct ContextAccess;

  Device device_;
  ContextOptions options_;
  int threads_;
  std::shared_ptr<Pool> pool_;
  std::shared_ptr<void> back_end_;
  RandomState random_;
  Tape* tape_ = nullptr;
  std::map<std::type_index, std::shared_ptr<void>> caches_;
  Profile* profile_ = nullptr;
};

}  // namespace asr
