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

/// A corpus's features. The first `cache_bytes` are kept and the rest recomputed: in shuffled epochs,
/// eviction would gain nothing. Thread-safe.
class FeatureStore {
 public:
  FeatureStore(const Manifest& corpus, FrontEnd front_end, std::size_t cache_bytes)
      : corpus_(corpus), front_end_(std::move(front_end)), room_(cache_bytes) {}

  Index width() const { return front_end_.options().width(); }
  std::vector<float> features(const Example& example);
  /// At its speed. These are not kept.
  std::vector<float> samples(const Example& example) const;

 private:
  std::span<const float> keep(std::span<const float> features);

  const Manifest& corpus_;
  FrontEnd front_end_;
  std::mutex mutex_;
  std::size_t room_;
  // Large blocks, which the system maps apart. Among the loader's short-lived buffers, what is kept would pin
  // down a third more memory than it fills.
  std::vector<std::vector<float>> blocks_;
  std::map<std::pair<Index, double>, std::span<const float>> cache_;
};

/// Room for the features of so many of the plan's largest batch. Null on the CPU.
std::shared_ptr<PinnedBuffers> reserve_pinned(Context& ctx, const FrontEnd& front_end,
                                              std::span<const std::vector<Example>> plan, Index batches);

/// Prepares `depth` batches ahead, on threads of its own. A batch depends only on its examples and `random`.
class Loader {
 public:
  using Batch = std::shared_ptr<PaddedBatch>;
  /// A low one keeps the work for moments when the consumer is waiting anyway.
  enum class Priority : std::uint8_t { normal, low };
  /// Makes features in place of the store. `batch` counts from the loader's first.
  using Source = std::function<std::vector<float>(const Example& example, Index batch)>;

  Loader(FeatureStore& store, std::span<const std::vector<Example>> batches, Augmentation augmentation,
         Random random, int depth, Priority priority = Priority::normal, Source source = {},
         std::shared_ptr<PinnedBuffers> pinned = {});

  /// Waits for the next batch, and rethrows any error in making it.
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
  std::deque<std::shared_future<Batch>> ahead_;  // last, so that its threads end first
};

}  // namespace asr
