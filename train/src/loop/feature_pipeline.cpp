#include "loop/feature_pipeline.h"

#include <algorithm>

#include "asr/core/memory.h"
#include "asr/data/corpus.h"
#include "loop/batch_planner.h"

namespace asr {
namespace {

// Each prefetched batch has a thread. Training on a GPU leaves nearly all the cores free for them.
int prefetch_depth(const Context& ctx) {
  return std::max(2, ctx.device() == Device::cpu() ? ctx.threads() / 2 : std::min(ctx.threads() - 1, 32));
}

// Computes features with the augmentation effects applied. The loader's threads call it concurrently.
struct AugmentedFeatures {
  const TrainingPlan* plan;
  const FeatureStore* store;
  std::vector<double> run_fractions;  // For each batch of the loader, the fraction of the run that is done.
  Random random;

  std::vector<float> operator()(const Example& example, Index batch) const {
    const auto fits = [&](Index frames) {
      return labels_fit(plan->description.architecture, plan->train.labels[example.utterance], frames);
    };
    return plan->effects.features(store->samples(example), run_fractions[batch],
                                  random.fork(example.utterance), fits);
  }
};

}  // namespace

FeaturePipeline::FeaturePipeline(Context& ctx, const TrainingPlan& plan, const FrontEnd& front_end,
                                 int replicas)
    : ctx_(ctx),
      plan_(plan),
      front_end_(front_end),
      replicas_(replicas),
      prefetch_depth_(prefetch_depth(ctx)),
      train_features_(make_store(plan.train)),
      dev_features_(make_store(plan.dev)) {}

Loader FeaturePipeline::training_loader(const BatchPlan& shares, const Progress& progress, Random random) {
  // Replicas on the CPU use every core but often wait for each other, so their loaders run in those waits.
  const bool often_waits = replicas_ > 1 && ctx_.device() == Device::cpu();
  return {train_features_,
          std::span(shares).subspan(progress.batch),
          plan_.description.architecture.masks_features() ? plan_.options.augment : Augmentation::none(),
          random.fork("masks"),
          prefetch_depth_,
          often_waits ? Loader::Priority::low : Loader::Priority::normal,
          effects_source(std::ssize(shares), progress, random.fork("effects")),
          pinned_buffers(shares)};
}

Loader FeaturePipeline::validation_loader(const BatchPlan& shares) {
  return {dev_features_,
          shares,
          Augmentation::none(),
          Random(0),
          prefetch_depth_,
          Loader::Priority::normal,
          {},
          pinned_buffers(shares)};
}

Loader::Batch FeaturePipeline::load_plain(Role role, const std::vector<Example>& share) {
  FeatureStore& store = role == Role::train ? train_features_ : dev_features_;
  return Loader(store, {&share, 1}, Augmentation::none(), Random(0), 1).next();
}

// The default is larger on a GPU, which is faster than the cores that decode audio and needs little host
// memory.
double FeaturePipeline::cache_bytes() const {
  constexpr double least = 512 * 0x1p20;
  if (const std::optional<Index> mib = plan_.options.feature_cache_mib)
    return static_cast<double>(*mib) * 0x1p20;
  if (ctx_.device() == Device::cpu()) return least;
  return std::max(least, static_cast<double>(host_memory()->figures().free) / 4 / replicas_);
}

// The training set and the dev set share the cache in proportion to their sizes.
FeatureStore FeaturePipeline::make_store(const Dataset& dataset) const {
  const auto speeds = static_cast<double>(plan_.options.augment.speeds.size());
  const double train = speeds * static_cast<double>(total_samples(plan_.train.corpus));
  const auto dev = static_cast<double>(total_samples(plan_.dev.corpus));
  const double portion = (dataset.role == Role::train ? train : dev) / (train + dev);
  return {dataset.corpus, front_end_, static_cast<std::size_t>(portion * cache_bytes())};
}

// Without effects it returns an empty function, and the loader uses the cached features.
Loader::Source FeaturePipeline::effects_source(Index batches, const Progress& progress, Random random) const {
  if (plan_.effects.empty()) return {};
  std::vector<double> fractions(batches - progress.batch);
  for (std::size_t i = 0; i < fractions.size(); ++i)
    fractions[i] = std::min(1.0, progress.run_fraction(plan_.options, batches, static_cast<double>(i)));
  return AugmentedFeatures{&plan_, &train_features_, std::move(fractions), random};
}

// Reserves page-locked memory for the prefetched batches, the batch in use, and the one that replaces it.
std::shared_ptr<PinnedBuffers> FeaturePipeline::pinned_buffers(const BatchPlan& shares) const {
  if (plan_.options.micro_batches > 1) return nullptr;  // Each micro-batch is padded and uploaded separately.
  return reserve_pinned(ctx_, front_end_, shares, prefetch_depth_ + 2);
}

}  // namespace asr
