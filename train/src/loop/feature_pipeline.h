#pragma once

#include "asr/data/loader.h"
#include "loop/progress.h"
#include "plan/plan.h"

namespace asr {

/// Owns one replica's feature caches, and starts the data loaders that prefetch and augment its batches.
class FeaturePipeline {
 public:
  FeaturePipeline(Context& ctx, const TrainingPlan& plan, const FrontEnd& front_end, int replicas);

  /// Loads an epoch's `shares` with augmentation, from `progress.batch` on. `shares` must outlive the loader.
  Loader training_loader(const BatchPlan& shares, const Progress& progress, Random random);
  /// Loads validation batches. `shares` must outlive the loader.
  Loader validation_loader(const BatchPlan& shares);
  /// Loads one batch of the training set or the dev set, without masks or effects.
  Loader::Batch load_plain(Role role, const std::vector<Example>& share);

 private:
  double cache_bytes() const;
  FeatureStore make_store(const Dataset& dataset) const;
  Loader::Source effects_source(Index batches, const Progress& progress, Random random) const;
  std::shared_ptr<PinnedBuffers> pinned_buffers(const BatchPlan& shares) const;

  Context& ctx_;
  const TrainingPlan& plan_;
  const FrontEnd& front_end_;
  int replicas_;
  int prefetch_depth_;
  FeatureStore train_features_;
  FeatureStore dev_features_;
};

}  // namespace asr
