#include "loop/batch_planner.h"

#include <algorithm>
#include <cmath>

#include "objectives/attention_decoder.h"

namespace asr {

bool labels_fit(const Architecture& architecture, const Labels& labels, Index feature_frames) {
  return objective_type(architecture).min_frames(*architecture.head, labels) <=
         architecture.output_frames(feature_frames);
}

BatchPlan BatchPlanner::training_batches(Index epoch, Random random) const {
  const TrainingOptions& options = plan_.options;
  const std::vector<Example> examples = draw(plan_.train, options.augment.speeds, random.fork("examples"));
  if (!plan_.train.speech.empty() && window_samples_ > 0)
    return batches_of_windows(examples, random.fork("windows"));
  BatchPlan batches = bucket_by_length(examples, training_limit());
  if (options.order == TrainingOptions::Order::longest) std::ranges::reverse(batches);
  // SortaGrad: a new model's first epoch stays sorted, since it learns to align sooner on short utterances.
  if (options.order == TrainingOptions::Order::shuffled && (epoch > 0 || !options.init.empty()))
    random.fork("order").shuffle(batches);
  return batches;
}

// Every window costs the same however full it is, so utterances share them, and length bucketing gains
// nothing.
BatchPlan BatchPlanner::batches_of_windows(std::span<const Example> examples, Random random) const {
  const std::vector<Example> windows =
      pack_windows(examples, window_samples_, random, [&](const Example& input, const Example& next) {
        return AttentionDecoderObjective::can_follow(*plan_.description.architecture.head, plan_.train, input,
                                                     next);
      });
  BatchPlan batches;
  for (const Example& window : windows) {
    if (batches.empty() || std::ssize(batches.back()) == training_limit().utterances) batches.emplace_back();
    batches.back().push_back(window);
  }
  for (std::vector<Example>& batch : batches) std::ranges::stable_sort(batch, {}, &Example::samples);
  return batches;
}

BatchPlan BatchPlanner::own_shares(std::span<const std::vector<Example>> batches) const {
  return shares_of(batches, rank_, replicas_);
}

BatchPlan BatchPlanner::longest_training_shares(Random random) const {
  if (window_samples_ > 0) return own_shares(training_batches(0, random));
  const double slowest = std::ranges::min(plan_.options.augment.speeds);
  return own_shares(bucket_by_length(draw(plan_.train, {&slowest, 1}, random), training_limit()));
}

std::vector<BatchPlan> BatchPlanner::validation_shares() const {
  const Manifest& corpus = plan_.dev.corpus;
  std::vector<std::vector<Example>> manifests(corpus.first_files.size());
  for (const Example& example : draw(plan_.dev, Augmentation::none().speeds, Random(0)))
    manifests[corpus.source_of(corpus.utterances[example.utterance].place)].push_back(example);
  const std::optional<Index> batch_size = plan_.options.dev_batch_size;
  const BatchLimit limit = batch_size ? BatchLimit{*batch_size} : training_limit();
  std::vector<BatchPlan> shares;
  shares.reserve(manifests.size());
  for (const std::vector<Example>& examples : manifests)
    shares.push_back(own_shares(bucket_by_length(examples, limit)));
  return shares;
}

std::vector<Example> BatchPlanner::draw(const Dataset& dataset, std::span<const double> speeds,
                                        Random random) const {
  return draw_examples(dataset.corpus, speeds, random, [&](Index utterance, Index samples) {
    if (window_samples_ > 0 && samples > window_samples_) return false;
    return labels_fit(plan_.description.architecture, dataset.labels[utterance], front_end_.frames(samples));
  });
}

BatchLimit BatchPlanner::training_limit() const {
  const double samples = plan_.options.batch_seconds.value_or(0) * front_end_.options().sample_rate;
  if (window_samples_ > 0)
    return {plan_.options.batch_size.value_or(std::max<Index>(std::llround(samples) / window_samples_, 1))};
  return {plan_.options.batch_size.value_or(0), static_cast<Index>(std::ceil(samples))};
}

std::vector<Example> largest_batch(const BatchPlan& batches) {
  return std::ranges::max(batches, {}, [](const std::vector<Example>& batch) {
    return batch.empty() ? 0 : std::ssize(batch) * batch.back().samples;
  });
}

}  // namespace asr
