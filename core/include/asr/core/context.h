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

/// Selects how a context's memory pool (its caching allocator) reserves memory for tensors.
enum class PoolPolicy : std::uint8_t {
  grow,  ///< Reserves more memory from the device whenever the pool runs out.
  /// Reserves the memory limit at once, and never more. The default is 2 GiB, or all of a GPU.
  preallocate,
  unpooled,  ///< Makes a separate allocation for each tensor, so that sanitizers see buffer overruns.
};

/// Memory usage of a context's pool.
struct PoolStats {
  std::size_t live_bytes = 0;    ///< Bytes that tensors hold now.
  std::size_t cached_bytes = 0;  ///< Bytes that the pool has reserved but no tensor uses.
  std::size_t peak_bytes = 0;    ///< The highest value that `live_bytes` has had.
  /// How many times the pool has reserved a block of memory from the device.
  std::size_t slabs_allocated = 0;
};

/// The number format for matrix multiplication, and on a GPU also for attention, convolutions and LSTMs. This
/// is mixed precision: every op still takes and returns f32. TF32 is f32 with 10 bits of mantissa. A device
/// without TF32 falls back to f32, and so does a GPU without bf16.
///
/// `int8` is for a `Recognizer` on the CPU, which then quantises its model's large matrices. Everything else
/// runs as with `automatic`, and training refuses it.
enum class Precision : std::uint8_t { automatic, f32, bf16, tf32, int8 };

struct ContextOptions {
  PoolPolicy pool = PoolPolicy::grow;
  std::size_t memory_limit = 0;  ///< The most bytes that the pool may reserve; 0 means no limit.
  int threads = 0;               ///< The number of CPU threads; 0 means every core that the process may use.
  Precision precision = Precision::automatic;
  /// Limits the pool to this fraction of the device's free memory, after subtracting the headroom that a GPU
  /// keeps for its libraries; 0 means no limit.
  double memory_fraction = 0;
};

/// The keys from which random ops, such as dropout, compute their random numbers. The ops keep no generator
/// state, so an utterance with the same keys gets the same numbers in any batch.
struct RandomState {
  std::uint64_t seed = 0;
  std::int64_t step = 0;
  /// The corpus index of each row of the batch. If it is empty, the rows are numbered 0, 1, 2...
  std::vector<std::int64_t> utterances;
};

/// Owns the resources of one device: its memory pool, stream, library handles and random state. Only one
/// thread may use it at a time. Tensors may outlive the context that made them.
class Context {
 public:
  /// Throws, naming the cause, if the device cannot be used.
  explicit Context(Device device = Device::cpu(), const ContextOptions& options = {});
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  Device device() const { return device_; }
  /// Returns the options exactly as they were passed to the constructor.
  const ContextOptions& options() const { return options_; }
  int threads() const { return threads_; }
  Precision requested_precision() const { return options_.precision; }
  PoolStats pool_stats() const;
  /// Waits until the device has finished its queued work. Copies to the host do this automatically.
  void synchronize();
  RandomState& random() { return random_; }

  /// Returns the autograd tape that is recording, or null if none is (as during inference).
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
