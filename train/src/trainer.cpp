#include "asr/train/trainer.h"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/memory.h"
#include "asr/core/profile.h"
#include "asr/core/stopwatch.h"
#include "asr/data/corpus.h"
#include "passes.h"
#include "replicas.h"
#include "run_directory.h"
#include "standing.h"
#include "transfer.h"

namespace asr {
namespace {

using Examples = std::span<const Example>;

Index padded_samples(Examples batch) { return batch.empty() ? 0 : std::ssize(batch) * batch.back().samples; }

double ratio(double part, Index whole) { return part / static_cast<double>(std::max<Index>(whole, 1)); }

// One tower's loop. All that it decides follows from what the towers have agreed, so they stay in step.
class Trainer {
 public:
  Trainer(Context& ctx, Communicator& peers, const TrainingConfig& config, const RunDirectory& directory,
          Preparation& prepared, TrainingObserver& observer)
      : ctx_(ctx),
        peers_(peers),
        config_(config),
        directory_(directory),
        prepared_(prepared),
        observer_(observer) {}

  std::optional<TrainingResult> run() {
    if (!begin()) return std::nullopt;
    while (!finished()) {
      if (train_epoch()) continue;
      directory_.finish_saving();
      return std::nullopt;
    }
    directory_.finish_saving();
    if (stalled())
      observer_.note(fmt::format("stopping early: {} epochs brought no gain on dev", config_.patience));
    const EpochMetrics best =
        standing_.best >= 0 ? progress_.history[standing_.best] : progress_.start.value_or(EpochMetrics());
    const Manifest& dev = prepared_.dev.corpus;
    return TrainingResult{best, progress_.start,
                          std::ranges::count_if(dev.skipped, [&](const SkippedRow& row) {
                            return dev.source_of(row.place) < std::ssize(config_.dev);
                          })};
  }

 private:
  // What this process has done in the current epoch.
  struct Pace {
    double seconds = 0;
    double waiting = 0;
    double step_seconds = 0;  // of the latest
    double step_audio_seconds = 0;
    double audio_seconds = 0;
  };

  bool out_of_steps() const { return config_.max_steps > 0 && progress_.step >= config_.max_steps; }
  bool stalled() const { return config_.patience > 0 && standing_.epochs_without_gain >= config_.patience; }
  bool finished() const {
    const bool validated = !progress_.history.empty() && progress_.history.back().step == progress_.step;
    return validated &&
           (out_of_steps() || stalled() || (config_.epochs > 0 && progress_.epoch >= config_.epochs));
  }

  // False if interrupted.
  bool begin() {
    if (prepared_.start && config_.keep_optimizer) {
      const std::string note = inherit_moments(ctx_, *prepared_.start, config_, model_, optimizer_);
      if (!note.empty()) observer_.note(note);
    }
    prepared_.start.reset();
    model_.keep_prepared_weights(ctx_, WeightAccess::Users::one_context);
    WeightAccess::keep_bf16_copy(model_.parameters());
    const std::optional<Progress> saved =
        directory_.restore(ctx_, prepared_.identity, model_, optimizer_, observer_);
    progress_ = saved.value_or(Progress());
    standing_ = {progress_, config_};
    if (finished()) {
      observer_.note("this run has finished; raise --epochs or --max-steps to train it further");
      return true;
    }
    if (saved)
      observer_.note(fmt::format("resuming in epoch {}, at step {}", progress_.epoch + 1, progress_.step));
    rehearse_largest_batches();
    observer_.started();
    if (!saved) save_checkpoint({});
    if (!saved && !config_.init.empty() && !config_.dev.empty() && !score_start()) return false;
    directory_.save_config(config_);
    directory_.save_metrics(progress_.history);
    directory_.finish_saving();
    running_.lap();
    since_checkpoint_.lap();
    return true;
  }

  // The starting model is the best so far. False if interrupted.
  bool score_start() {
    EpochMetrics metrics;
    if (!validate(metrics)) return false;
    progress_.start = metrics;
    directory_.save_start(metrics);
    observer_.scored_start(metrics);
    if (config_.best_by == TrainingConfig::BestBy::last) return true;
    directory_.save_model(ctx_, model_, directory_.best_model());
    if (keeps_best_checkpoint()) save_checkpoint({.as_best = true});
    return true;
  }

  bool keeps_best_checkpoint() const { return config_.keep_checkpoints > 0 || config_.plateau_epochs > 0; }

  bool fits(const Dataset& dataset, Index utterance, Index feature_frames) const {
    const Architecture& architecture = model_.description().architecture;
    return Objective::frames_needed(architecture, dataset.labels[utterance]) <=
           architecture.output_frames(feature_frames);
  }

  std::vector<Example> draw(const Dataset& dataset, std::span<const double> speeds, Random random) const {
    return draw_examples(dataset.corpus, speeds, random, [&](Index utterance, Index samples) {
      return fits(dataset, utterance, model_.front_end().frames(samples));
    });
  }

  BatchLimit batch_limit() const {
    return {config_.batch_size, static_cast<Index>(std::ceil(config_.batch_seconds * sample_rate_))};
  }

  BatchPlan plan_epoch(Random random) const {
    BatchPlan batches = bucket_by_length(
        draw(prepared_.train, config_.augment.speeds, random.fork("examples")), batch_limit());
    if (config_.order == TrainingConfig::Order::longest) std::ranges::reverse(batches);
    // Not in a new model's first epoch: short utterances first find alignments sooner.
    if (config_.order == TrainingConfig::Order::shuffled && (progress_.epoch > 0 || !config_.init.empty()))
      random.fork("order").shuffle(batches);
    return batches;
  }

  // This tower's, for each dev or watched manifest.
  std::vector<BatchPlan> plan_validation() const {
    const Manifest& corpus = prepared_.dev.corpus;
    std::vector<std::vector<Example>> sources(corpus.first_files.size());
    for (const Example& example : draw(prepared_.dev, Augmentation::none().speeds, Random(0)))
      sources[corpus.source_of(corpus.utterances[example.utterance].place)].push_back(example);
    const BatchLimit limit = config_.dev_batch_size > 0 ? BatchLimit{config_.dev_batch_size} : batch_limit();
    std::vector<BatchPlan> plans;
    plans.reserve(sources.size());
    for (const std::vector<Example>& examples : sources)
      plans.push_back(own_shares(bucket_by_length(examples, limit)));
    return plans;
  }

  // For the rest of an epoch of so many batches. Nothing if the stored features will do.
  Loader::Source with_effects(Index batches, Random random) const {
    if (prepared_.effects.empty()) return {};
    std::vector<double> positions(batches - progress_.batch);
    for (std::size_t i = 0; i < positions.size(); ++i)
      positions[i] = std::min(1.0, position(batches, static_cast<double>(i)));
    return [this, positions, random](const Example& example, Index batch) {
      return prepared_.effects.features(
          train_features_.samples(example), positions[batch], random.fork(example.utterance),
          [&](Index frames) { return fits(prepared_.train, example.utterance, frames); });
    };
  }

  BatchPlan own_shares(std::span<const std::vector<Example>> batches) const {
    return shares_of(batches, peers_.rank(), peers_.size());
  }

  // For the batches that are being loaded, the one that is being computed, and the one that replaces it.
  std::shared_ptr<PinnedBuffers> pinned_for(const BatchPlan& shares) const {
    if (config_.micro_batches > 1) return nullptr;  // each part is padded and uploaded by itself
    return reserve_pinned(ctx_, model_.front_end(), shares, loader_depth_ + 2);
  }

  // A shortage of memory then shows at once, and the pool has its slabs before the first step.
  void rehearse_largest_batches() {
    const auto largest = [](const BatchPlan& shares) { return std::ranges::max(shares, {}, padded_samples); };
    const auto load = [&](FeatureStore& store, const std::vector<Example>& share) {
      return Passes::Share{share, Loader(store, {&share, 1}, Augmentation::none(), seed_, 1).next()};
    };
    const auto never = [] { return false; };
    const double slowest = std::ranges::min(config_.augment.speeds);
    const std::vector<Example> train =
        largest(own_shares(bucket_by_length(draw(prepared_.train, {&slowest, 1}, seed_), batch_limit())));
    passes_.train(load(train_features_, train), 1, {progress_.step, 1}, never);
    optimizer_.discard_gradients();
    for (const BatchPlan& shares : plan_validation()) {
      if (!shares.empty()) passes_.validate(load(dev_features_, largest(shares)), never);
    }
  }

  // To the epoch's end or the last step, then validates. False if interrupted.
  bool train_epoch() {
    assert(WeightAccess::bf16_copy_is_current(model_.parameters()));
    Stopwatch clock;
    const Random random = seed_.fork("epochs").fork(progress_.epoch);
    const BatchPlan batches = plan_epoch(random);
    const Index count = std::ssize(batches);
    const BatchPlan shares = own_shares(batches);
    // CPU towers use every core, but each often waits for another.
    const bool waits = peers_.size() > 1 && ctx_.device() == Device::cpu();
    Loader loader(train_features_, std::span(shares).subspan(progress_.batch),
                  model_.description().architecture.masks_features() ? config_.augment : Augmentation::none(),
                  random.fork("masks"), loader_depth_,
                  waits ? Loader::Priority::low : Loader::Priority::normal,
                  with_effects(count, random.fork("effects")), pinned_for(shares));

    Pace pace;
    while (progress_.batch < count && !out_of_steps()) {
      const Examples batch = batches[progress_.batch];
      if (const Profile::Step profiled(ctx_);
          !step(batch, {shares[progress_.batch], await(loader, pace)}, position(count, 0.5)))
        return false;

      pace.step_seconds = clock.lap();
      pace.step_audio_seconds = 0;
      for (const Example& example : batch)
        pace.step_audio_seconds += static_cast<double>(example.samples) / sample_rate_;
      progress_.seconds += pace.step_seconds;
      pace.seconds += pace.step_seconds;
      pace.audio_seconds += pace.step_audio_seconds;
      report(count, pace);
    }
    return end_epoch(count);
  }

  Loader::Batch await(Loader& loader, Pace& pace) {
    const Profile::Span span(ctx_, "waiting for data");
    const Stopwatch waiting;
    Loader::Batch features = loader.next();
    features->start_upload(ctx_);
    loader.upload_ahead(ctx_);
    pace.waiting += waiting.seconds();
    return features;
  }

  // The share of the schedule that is done, `ahead` steps from now.
  double position(Index batches, double ahead) const {
    if (config_.epochs == 0) return ratio(static_cast<double>(progress_.step) + ahead, config_.max_steps);
    const double epochs =
        static_cast<double>(progress_.epoch) + ratio(static_cast<double>(progress_.batch) + ahead, batches);
    return std::min(1.0, ratio(epochs, config_.epochs));
  }

  // False if interrupted. Weights are saved only once they have given sound losses, before their next update.
  bool step(Examples batch, const Passes::Share& share, double done) {
    Passes::Result result =
        passes_.train(share, std::ssize(batch), {progress_.step, config_.schedule.warmth_at(done)},
                      [this] { return observer_.interrupted(); });
    directory_.require_saves_sound();
    std::vector<std::string>& faults = result.unsound;
    if (faults.empty() && (result.interrupted || since_checkpoint_.seconds() >= config_.checkpoint_seconds))
      save();
    if (result.interrupted) return false;

    rate_ = standing_.rate_factor * config_.schedule.rate_at(done);
    step_loss_ = ratio(result.loss_sum, std::ssize(batch));
    if (faults.empty() && !optimizer_.step(rate_, result.gradient_norm)) {
      for (const Example& example : batch)
        faults.push_back(prepared_.train.describe(example, "in a batch whose gradient is not finite"));
    }
    ++progress_.batch;
    ++progress_.step;
    if (faults.empty()) {
      progress_.skipped_in_a_row = 0;
      progress_.loss_sum += result.loss_sum;
      progress_.utterances += std::ssize(batch);
    } else {
      skip(faults);
    }
    return true;
  }

  void skip(const std::vector<std::string>& faults) {
    optimizer_.discard_gradients();
    for (const std::string& fault : faults)
      observer_.note(fmt::format("skipping step {}: {}", progress_.step, fault));
    if (++progress_.skipped_in_a_row >= config_.max_skipped_steps) {
      diverged(fmt::format("{} steps in a row were skipped", progress_.skipped_in_a_row));
    }
  }

  [[noreturn]] void diverged(std::string_view sign) const {
    directory_.finish_saving();
    fail(
        "training has diverged: {}. No checkpoint is harmed. Start again with a lower --lr and another "
        "--out{}",
        sign, directory_.way_to_keep_weights());
  }

  void report(Index batches, const Pace& pace) {
    ++steps_run_;
    Index steps_left =
        config_.max_steps > 0 ? config_.max_steps - progress_.step : std::numeric_limits<Index>::max();
    if (config_.epochs > 0)
      steps_left = std::min(steps_left, ((config_.epochs - progress_.epoch) * batches) - progress_.batch);
    observer_.stepped(
        {.epoch = progress_.epoch + 1,
         .batch = progress_.batch,
         .batches = batches,
         .loss = ratio(progress_.loss_sum, progress_.utterances),
         .audio_seconds_per_second = pace.audio_seconds / pace.seconds,
         .data_wait = pace.waiting / pace.seconds,
         .seconds_left = ratio(running_.seconds(), steps_run_) * static_cast<double>(steps_left),
         .step = progress_.step,
         .step_loss = step_loss_,
         .rate = rate_,
         .step_seconds = pace.step_seconds,
         .step_audio_seconds = pace.step_audio_seconds,
         .memory = ctx_.pool_stats()});
  }

  struct Score {
    double loss_sum = 0;
    Index utterances = 0;
    Edits words;
  };

  // Nothing if interrupted.
  std::optional<Score> score(const BatchPlan& shares) {
    Loader loader(dev_features_, shares, Augmentation::none(), Random(0), loader_depth_,
                  Loader::Priority::normal, {}, pinned_for(shares));
    Score sum;
    for (const Examples share : shares) {
      const Passes::Result result =
          passes_.validate({share, loader.next()}, [this] { return observer_.interrupted(); });
      sum.loss_sum += result.loss_sum;
      sum.utterances += result.utterances;
      sum.words += result.words;
      if (!std::isfinite(sum.loss_sum)) diverged(fmt::format("the dev loss is {}", sum.loss_sum));
      if (result.interrupted) return std::nullopt;
    }
    return sum;
  }

  // False if interrupted.
  bool validate(EpochMetrics& metrics) {
    const std::vector<BatchPlan> plans = plan_validation();
    Score dev;
    for (std::size_t i = 0; i < plans.size(); ++i) {
      const std::optional<Score> own = score(plans[i]);
      if (!own) return false;
      const bool watched = i >= config_.dev.size();
      if (own->utterances > 0 && (watched || plans.size() > 1)) {
        metrics.sets.push_back({watched ? config_.watch[i - config_.dev.size()] : config_.dev[i], watched,
                                ratio(own->loss_sum, own->utterances), own->words.rate()});
      }
      if (watched) continue;
      dev.loss_sum += own->loss_sum;
      dev.utterances += own->utterances;
      dev.words += own->words;
    }
    metrics.dev_loss = config_.dev.empty() ? std::nan("") : ratio(dev.loss_sum, dev.utterances);
    metrics.dev_wer = config_.dev.empty() ? std::nan("") : dev.words.rate();
    return true;
  }

  // Each tower updates its own weights, from the same sums.
  void check_replicas() {
    if (peers_.size() == 1) return;
    const std::vector<float> weights = model_.parameters().flat_values().to_host(ctx_);
    const std::string_view bytes(reinterpret_cast<const char*>(weights.data()),
                                 std::span(weights).size_bytes());
    const int rank = first_to_differ(peers_, {&bytes, 1});
    if (rank == 0) return;
    observer_.note(fmt::format(
        "the weights of rank {} have drifted from rank 0's, and are replaced by them. Unlike processors can "
        "cause that; among equal ones, suspect its memory or its link",
        rank));
    copy_from_leader(ctx_, peers_, state_of(model_, optimizer_));
    WeightAccess::after_other_change(model_.parameters());
  }

  // False if interrupted.
  bool end_epoch(Index batches) {
    if (progress_.utterances == 0 && progress_.batch > 0) diverged("every step of the epoch was skipped");
    EpochMetrics metrics{.epoch = progress_.epoch + 1,
                         .step = progress_.step,
                         .train_loss = ratio(progress_.loss_sum, progress_.utterances),
                         .seconds = progress_.seconds};
    check_replicas();
    if (!validate(metrics)) {
      save();
      return false;
    }
    progress_.history.push_back(metrics);
    if (progress_.batch == batches) {
      progress_ = {.epoch = progress_.epoch + 1,
                   .step = progress_.step,
                   .skipped_in_a_row = progress_.skipped_in_a_row,
                   .history = progress_.history,
                   .start = progress_.start,
                   .first_candidate = progress_.first_candidate};
    }
    standing_ = {progress_, config_};
    const bool best = config_.best_by != TrainingConfig::BestBy::last &&
                      standing_.best + 1 == std::ssize(progress_.history);
    if (best) directory_.save_model(ctx_, model_, directory_.best_model());
    const bool goes_back = standing_.at_plateau && config_.best_by != TrainingConfig::BestBy::last;
    if (goes_back && !best) directory_.restore_best(ctx_, model_, optimizer_);
    directory_.save_metrics(progress_.history);
    save((best || goes_back) && keeps_best_checkpoint());
    observer_.validated(metrics, best);
    if (standing_.at_plateau) {
      observer_.note(fmt::format("no gain on dev since epoch {}: going on{} at a peak rate of {:g}",
                                 metrics.epoch - standing_.epochs_without_gain,
                                 goes_back ? " from the best one" : "", peak_rate()));
    }
    return true;
  }

  double peak_rate() const { return standing_.rate_factor * config_.schedule.peak; }

  // The checkpoint goes last: a run killed before it repeats this work, and writes the same files again.
  void save(bool as_best = false) {
    const Profile::Span span(ctx_, "saving checkpoints");
    directory_.save_model(ctx_, model_, directory_.last_model());
    save_checkpoint({as_best, config_.keep_checkpoints});
    since_checkpoint_.lap();
  }

  void save_checkpoint(RunDirectory::Keeping keeping) const {
    Metadata metadata = prepared_.identity;
    metadata["learning_rate"] = fmt::format("{}", peak_rate());
    directory_.save_checkpoint(ctx_, std::move(metadata), model_, optimizer_, progress_, keeping);
  }

  // A GPU outruns the cores that decode audio, and leaves the machine's memory idle.
  double feature_cache_bytes() const {
    constexpr double least = 512 * 0x1p20;
    if (config_.feature_cache_mib >= 0) return static_cast<double>(config_.feature_cache_mib) * 0x1p20;
    if (ctx_.device() == Device::cpu()) return least;
    return std::max(least, static_cast<double>(host_memory()->figures().free) / 4 / peers_.size());
  }

  // The two corpora share the cache in proportion to their sizes.
  FeatureStore feature_store(const Dataset& dataset) const {
    const auto speeds = static_cast<double>(config_.augment.speeds.size());
    const double train = speeds * static_cast<double>(total_samples(prepared_.train.corpus));
    const auto dev = static_cast<double>(total_samples(prepared_.dev.corpus));
    const double portion = (&dataset == &prepared_.train ? train : dev) / (train + dev);
    return {dataset.corpus, model_.front_end(), static_cast<std::size_t>(portion * feature_cache_bytes())};
  }

  Context& ctx_;
  Communicator& peers_;
  const TrainingConfig& config_;
  const RunDirectory& directory_;
  Preparation& prepared_;
  TrainingObserver& observer_;

  Model& model_ = *prepared_.model;
  Objective objective_{model_, config_.transducer};
  Optimizer optimizer_{ctx_, model_.parameters(), config_.optimizer};
  FeatureStore train_features_ = feature_store(prepared_.train);
  FeatureStore dev_features_ = feature_store(prepared_.dev);
  Random seed_{static_cast<std::uint64_t>(config_.seed)};
  double sample_rate_ = model_.front_end().options().sample_rate;
  // A GPU leaves the cores to the loader.
  int loader_depth_ =
      std::max(2, ctx_.device() == Device::cpu() ? ctx_.threads() / 2 : std::min(ctx_.threads() - 1, 32));
  Passes passes_{ctx_, peers_, config_, prepared_, objective_, optimizer_, observer_};

  Progress progress_;
  Standing standing_{{}, config_};
  double rate_ = 0;  // of the latest step
  double step_loss_ = 0;
  Index steps_run_ = 0;
  Stopwatch running_;
  Stopwatch since_checkpoint_;
};

}  // namespace

std::optional<TrainingResult> train(Context& ctx, Communicator& peers, TrainingConfig config,
                                    const std::filesystem::path& directory, TrainingObserver& observer) {
  const RunDirectory run(directory, peers, ctx.device() != Device::cpu());
  Preparation prepared = prepare(ctx, peers, config, observer);
  return Trainer(ctx, peers, config, run, prepared, observer).run();
}

}  // namespace asr
