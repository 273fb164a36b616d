#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "asr/core/padded_batch.h"
#include "asr/data/augmentation.h"
#include "asr/data/batch_plan.h"
#include "asr/data/front_end.h"

namespace asr {

/// Computes and caches the features of a corpus. The first `cache_bytes` of features are kept and the rest
/// are recomputed each time, because eviction gains nothing when epochs are shuffled. Thread-safe.
class FeatureStore {
 public:
  FeatureStore(const Manifest& corpus, FrontEnd front_end, std::size_t cache_bytes)
      : corpus_(corpus), front_end_(std::move(front_end)), free_bytes_(cache_bytes) {}

  Index width() const { return front_end_.options().width(); }
  std::vector<float> features(const Example& example);
  /// Reads the example's audio and applies its speed perturbation. Samples are not cached.
  std::vector<float> samples(const Example& example) const;

 private:
  using Key = std::pair<Index, double>;     // an utterance, and its speed
  static constexpr double samples_key = 0;  // in place of a speed, for the samples as they were read

  std::vector<float> cached(const Key& key, FunctionRef<std::vector<float>()> compute);
  std::vector<float> read(const Example& part) const;
  std::span<const float> keep(std::span<const float> features);

  const Manifest& corpus_;
  FrontEnd front_end_;
  std::mutex mutex_;
  std::size_t free_bytes_;
  // Cached features are packed into large blocks, which the allocator maps separately. Allocated one by one
  // among the loader's short-lived buffers, they would take a third more memory through fragmentation.
  std::vector<std::vector<float>> blocks_;
  std::map<Key, std::span<const float>> cache_;
};

/// Reserves pinned host memory for `batches` batches of features, each as large as the plan's largest.
/// Returns null on the CPU.
std::shared_ptr<PinnedBuffers> reserve_pinned(Context& ctx, const FrontEnd& front_end,
                                              std::span<const std::vector<Example>> plan, Index batches);

/// The data loader: it prefetches `depth` batches on background threads. It is deterministic, since a batch
/// depends only on its examples and `random`.
class Loader {
 public:
  using Batch = std::shared_ptr<PaddedBatch>;
  /// Scheduling priority of the loader's threads. At low priority they mostly run while the consumer is idle.
  enum class Priority : std::uint8_t { normal, low };
  /// An optional callback that computes features instead of the `FeatureStore`. `batch` is 0 for the loader's
  /// first batch.
  using Source = std::function<std::vector<float>(const Example& example, Index batch)>;

  Loader(FeatureStore& store, std::span<const std::vector<Example>> batches, Augmentation augmentation,
         Random random, int depth, Priority priority = Priority::normal, Source source = {},
         std::shared_ptr<PinnedBuffers> pinned = {});

  /// Waits for the next batch. Rethrows any error that occurred while loading it.
  Batch next();
  /// Prefetches the next batch to the GPU, waiting for it to load. It does nothing without pinned buffers.
  void upload_ahead(Context& ctx);

 private:
  void start_next();

  FeatureStore& store_;
  std::span<const std::vector<Example>> waiting_;
  Augmentation augmentation_;
  Random random_;
  Priority priority_;
  Source source_;
  std::shared_ptr<PinnedBuffers> pinned_;
  Index started_ = 0;
  // Declared last, so that the loading threads finish before the other members are destroyed.
  std::deque<std::shared_future<Batch>> ahead_;
};

}  // namespace asr
