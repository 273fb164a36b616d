#include "asr/train/trainer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "asr/core/check.h"
#include "asr/core/stopwatch.h"
#include "asr/core/tape.h"
#include "asr/core/units.h"
#include "asr/data/corpus.h"
#include "asr/data/loader.h"
#include "asr/decoder/error_rate.h"
#include "batch_splitter.h"
#include "objective.h"
#include "preparation.h"
#include "run_directory.h"

namespace asr {
namespace {

using Examples = std::span<const Example>;

// The lowest dev WER, and among equals the lowest dev loss.
const EpochMetrics& best_of(const std::vector<EpochMetrics>& history) {
  return *std::ranges::min_element(history, {},
                                   [](const EpochMetrics& m) { return std::pair(m.dev_wer, m.dev_loss); });
}

// The loss counts too, since the WER stays at 100% while a young model learns.
Index epochs_without_gain(const std::vector<EpochMetrics>& history) {
  if (history.empty()) return 0;
  return history.back().epoch - std::max(std::ranges::min(history, {}, &EpochMetrics::dev_wer).epoch,
                                         std::ranges::min(history, {}, &EpochMetrics::dev_loss).epoch);
}

std::vector<Labels> labels_of(const Dataset& dataset, Examples batch) {
  std::vector<Labels> labels;
  for (const Example& example : batch) labels.push_back(dataset.labels[example.utterance]);
  return labels;
}

std::string name_of(const Dataset& dataset, const Example& example, std::string_view fault) {
  const Utterance& utterance = dataset.corpus.utterances[example.utterance];
  return dataset.corpus.describe({utterance.line, fmt::format("{}: {}", utterance.audio, fault)});
}

Index padded_samples(Examples batch) { return std::ssize(batch) * batch.back().samples; }

double share(double part, Index whole) { return part / static_cast<double>(std::max<Index>(whole, 1)); }

class Trainer {
 public:
  Trainer(Context& ctx, const TrainingConfig& config, const RunDirectory& directory, Preparation& prepared,
          TrainingObserver& observer)
      : ctx_(ctx), config_(config), directory_(directory), prepared_(prepared), observer_(observer) {}

  std::optional<EpochMetrics> run() {
    begin();
    while (!finished()) {
      if (!train_epoch()) return std::nullopt;
    }
    if (stalled())
      observer_.note(fmt::format("stopping early: {} epochs brought no gain on dev", config_.patience));
    return best_of(progress_.history);
  }

 private:
  // What this process has done in the current epoch.
  struct Pace {
    double seconds = 0;
    double waiting = 0;
    double audio_seconds = 0;
  };

  struct Gradients {
    std::vector<float> losses;  // the model's own, or any other of the utterance's that is unsound
    double norm;
  };

  struct Scores {
    double loss_sum = 0;
    std::vector<Transcript> transcripts;
  };

  bool out_of_steps() const { return config_.max_steps > 0 && progress_.step >= config_.max_steps; }
  bool stalled() const {
    return config_.patience > 0 && epochs_without_gain(progress_.history) >= config_.patience;
  }
  bool finished() const {
    const bool validated = !progress_.history.empty() && progress_.history.back().step == progress_.step;
    return validated &&
           (out_of_steps() || stalled() || (config_.epochs > 0 && progress_.epoch >= config_.epochs));
  }

  void begin() {
    const std::optional<Progress> saved = directory_.restore(ctx_, prepared_.identity, model_, optimizer_);
    progress_ = saved.value_or(Progress());
    if (finished()) {
      observer_.note("this run has finished; raise --epochs or --max-steps to train it further");
      return;
    }
    if (saved)
      observer_.note(fmt::format("resuming in epoch {}, at step {}", progress_.epoch + 1, progress_.step));
    rehearse_largest_batches();
    observer_.started();
    if (!saved) directory_.save_checkpoint(ctx_, prepared_.identity, model_, optimizer_, progress_);
    directory_.save_config(config_);
    directory_.save_metrics(progress_.history);
    running_.lap();
    since_checkpoint_.lap();
  }

  BatchPlan plan(const Dataset& dataset, std::span<const double> speeds, Random random) const {
    const auto fit = [&](Index utterance, Index samples) {
      return Objective::frames_needed(model_, dataset.labels[utterance]) <= model_.output_frames(samples);
    };
    const auto samples = static_cast<Index>(std::ceil(config_.batch_seconds * sample_rate_));
    return bucket_by_length(draw_examples(dataset.corpus, speeds, random, fit),
                            {config_.batch_size, samples});
  }

  // A shortage of memory then shows at once, and the pool has its slabs before the first step.
  void rehearse_largest_batches() {
    const auto largest = [&](const Dataset& dataset, double speed) {
      return std::ranges::max(plan(dataset, {&speed, 1}, seed_), {}, padded_samples);
    };
    const auto load = [&](FeatureStore& store, const std::vector<Example>& batch) {
      return Loader(store, {&batch, 1}, Augmentation::none(), seed_, 1).next();
    };
    const std::vector<Example> train = largest(prepared_.train, std::ranges::min(config_.augment.speeds));
    forward_and_backward(train, load(train_features_, train), 1);
    optimizer_.discard_gradients();
    const std::vector<Example> dev = largest(prepared_.dev, 1);
    score(dev, load(dev_features_, dev));
  }

  BatchSplitter splitter_for(const Dataset& dataset, std::string_view role) {
    const auto duration = [this](Index samples) {
      return format_duration(static_cast<double>(samples) / sample_rate_);
    };
    return {[=, &dataset](const Example& example) {
              return name_of(dataset, example, "this clip of " + duration(example.samples));
            },
            [=, this](Index samples) {
              observer_.note(fmt::format("memory is short: {} batches now run in parts of up to {} of audio",
                                         role, duration(samples)));
            }};
  }

  // Of the batch's mean loss, however it is split. The one download is the step's only wait for the device.
  Gradients forward_and_backward(Examples batch, std::span<const std::vector<float>> features,
                                 double warmth) {
    const Index rows = std::ssize(batch);
    const Tensor results = Tensor::zeros(ctx_, {(Objective::most_terms * rows) + 1});
    std::vector<bool> may_have_no_path(Objective::most_terms);
    const auto run_part = [&](Index begin, Index end) {
      const Examples part = batch.subspan(begin, end - begin);
      ctx_.random() = {seed_.fork("dropout").key(), progress_.step, {}};
      for (const Example& example : part) ctx_.random().utterances.push_back(example.utterance);
      Tape tape(ctx_);
      Index index = 0;
      for (const Objective::Term& term :
           objective_.terms(ctx_, model_.encode(ctx_, features.subspan(begin, end - begin)),
                            labels_of(prepared_.train, part), warmth)) {
        const std::vector<float> weights(part.size(), term.weight / static_cast<float>(rows));
        term.losses.gradient().tensor(ctx_).upload(ctx_, weights.data(), term.losses.bytes());
        results.slice((index * rows) + begin, (index * rows) + end).copy_from(ctx_, term.losses);
        may_have_no_path[index++] = term.may_have_no_path;
      }
      tape.backward();
    };
    train_splitter_.run(batch, run_part, [&] { optimizer_.discard_gradients(); });
    results.slice(results.elements() - 1, results.elements()).copy_from(ctx_, optimizer_.gradient_norm());

    std::vector<float> values = results.to_host(ctx_);
    for (Index i = rows; i < Objective::most_terms * rows; ++i) {
      const bool excused = may_have_no_path[i / rows] && values[i] == std::numeric_limits<float>::infinity();
      if (!excused && !is_sound(values[i], batch[i % rows])) values[i % rows] = values[i];
    }
    return {{values.begin(), values.begin() + rows}, values.back()};
  }

  // A likelihood cannot exceed 1, but rounding adds a little with each frame and label.
  bool is_sound(float loss, const Example& example) const {
    const Index steps =
        model_.output_frames(example.samples) + std::ssize(prepared_.train.labels[example.utterance]);
    return std::isfinite(loss) && loss > -1e-4 - (1e-6 * static_cast<double>(steps));
  }

  // A dev batch. A part whose loss is not finite gets no transcripts.
  Scores score(Examples batch, std::span<const std::vector<float>> features) {
    Scores scores;
    const auto run_part = [&](Index begin, Index end) {
      const Sequence encoded = model_.encode(ctx_, features.subspan(begin, end - begin));
      const std::vector<Labels> labels = labels_of(prepared_.dev, batch.subspan(begin, end - begin));
      for (const float loss : objective_.exact_losses(ctx_, encoded, labels).to_host(ctx_))
        scores.loss_sum += loss;
      if (std::isfinite(scores.loss_sum))
        std::ranges::move(model_.decode(ctx_, encoded), std::back_inserter(scores.transcripts));
    };
    dev_splitter_.run(batch, run_part, [&] { scores = {}; });
    return scores;
  }

  // To the epoch's end or the last step, then validates. False if interrupted.
  bool train_epoch() {
    Stopwatch clock;
    const Random random = seed_.fork("epochs").fork(progress_.epoch);
    BatchPlan batches = plan(prepared_.train, config_.augment.speeds, random.fork("examples"));
    if (progress_.epoch > 0)
      random.fork("order").shuffle(batches);  // short utterances first find alignments sooner
    const Index count = std::ssize(batches);
    Loader loader(train_features_, std::span(batches).subspan(progress_.batch), config_.augment,
                  random.fork("masks"), loader_depth_);

    Pace pace;
    while (progress_.batch < count && !out_of_steps()) {
      const Examples batch = batches[progress_.batch];
      const Stopwatch waiting;
      const Loader::Batch features = loader.next();
      pace.waiting += waiting.seconds();
      if (!step(batch, features, position(count, 0.5))) return false;

      const double seconds = clock.lap();
      progress_.seconds += seconds;
      pace.seconds += seconds;
      for (const Example& example : batch)
        pace.audio_seconds += static_cast<double>(example.samples) / sample_rate_;
      report(count, pace);
    }
    return end_epoch(count);
  }

  // The share of the schedule that is done, `ahead` steps from now.
  double position(Index batches, double ahead) const {
    if (config_.epochs == 0) return share(static_cast<double>(progress_.step) + ahead, config_.max_steps);
    const double epochs =
        static_cast<double>(progress_.epoch) + share(static_cast<double>(progress_.batch) + ahead, batches);
    return std::min(1.0, share(epochs, config_.epochs));
  }

  // False if interrupted. Weights are saved only once they have given sound losses, before their next update.
  bool step(Examples batch, const Loader::Batch& features, double done) {
    const auto [losses, norm] = forward_and_backward(batch, features, config_.schedule.warmth_at(done));
    std::vector<std::string> faults;
    for (std::size_t row = 0; row < batch.size(); ++row) {
      if (is_sound(losses[row], batch[row])) continue;
      faults.push_back(name_of(prepared_.train, batch[row], fmt::format("loss {}", losses[row])));
    }

    const bool interrupted = observer_.interrupted();
    if (faults.empty() && (interrupted || since_checkpoint_.seconds() >= config_.checkpoint_seconds)) save();
    if (interrupted) return false;

    if (faults.empty() && !optimizer_.step(config_.schedule.rate_at(done), norm)) {
      for (const Example& example : batch)
        faults.push_back(name_of(prepared_.train, example, "in a batch whose gradient is not finite"));
    }
    ++progress_.batch;
    ++progress_.step;
    if (faults.empty()) {
      progress_.skipped_in_a_row = 0;
      progress_.loss_sum += std::accumulate(losses.begin(), losses.end(), 0.0);
      progress_.utterances += std::ssize(losses);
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
    fail(
        "training has diverged: {}. The last good checkpoint is intact. Start again with a lower --lr and "
        "another --out; add --init {} to keep what was learnt",
        sign, directory_.last_model().string());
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
         .loss = share(progress_.loss_sum, progress_.utterances),
         .audio_seconds_per_second = pace.audio_seconds / pace.seconds,
         .data_wait = pace.waiting / pace.seconds,
         .seconds_left = share(running_.seconds(), steps_run_) * static_cast<double>(steps_left)});
  }

  // False if interrupted.
  bool validate(EpochMetrics& metrics) {
    const Dataset& dev = prepared_.dev;
    const Augmentation none = Augmentation::none();
    const BatchPlan batches = plan(dev, none.speeds, Random(0));
    Loader loader(dev_features_, batches, none, Random(0), loader_depth_);
    double loss_sum = 0;
    ErrorRates errors;
    for (const Examples batch : batches) {
      const Scores scores = score(batch, loader.next());
      loss_sum += scores.loss_sum;
      if (!std::isfinite(loss_sum)) diverged(fmt::format("the dev loss is {}", loss_sum));
      if (observer_.interrupted()) return false;
      for (std::size_t row = 0; row < batch.size(); ++row) {
        errors.add(dev.corpus.utterances[batch[row].utterance].text, scores.transcripts[row].text);
      }
    }
    metrics.dev_loss = share(loss_sum, errors.utterances);
    metrics.dev_wer = errors.words.rate();
    return true;
  }

  // False if interrupted.
  bool end_epoch(Index batches) {
    if (progress_.utterances == 0 && progress_.batch > 0) diverged("every step of the epoch was skipped");
    EpochMetrics metrics{.epoch = progress_.epoch + 1,
                         .step = progress_.step,
                         .train_loss = share(progress_.loss_sum, progress_.utterances),
                         .seconds = progress_.seconds};
    if (!validate(metrics)) {
      save();
      return false;
    }
    progress_.history.push_back(metrics);
    if (progress_.batch == batches) {
      progress_ = {.epoch = progress_.epoch + 1,
                   .step = progress_.step,
                   .skipped_in_a_row = progress_.skipped_in_a_row,
                   .history = progress_.history};
    }
    const bool best = &best_of(progress_.history) == &progress_.history.back();
    if (best) model_.save(ctx_, directory_.best_model());
    directory_.save_metrics(progress_.history);
    save();
    observer_.validated(metrics, best);
    return true;
  }

  // The checkpoint goes last: a run killed before it repeats this work, and writes the same files again.
  void save() {
    model_.save(ctx_, directory_.last_model());
    directory_.save_checkpoint(ctx_, prepared_.identity, model_, optimizer_, progress_);
    since_checkpoint_.lap();
  }

  // The two corpora share the cache in proportion to their sizes.
  FeatureStore feature_store(const Dataset& dataset) const {
    const auto speeds = static_cast<double>(config_.augment.speeds.size());
    const double train = speeds * static_cast<double>(total_samples(prepared_.train.corpus));
    const auto dev = static_cast<double>(total_samples(prepared_.dev.corpus));
    const double portion = (&dataset == &prepared_.train ? train : dev) / (train + dev);
    return {dataset.corpus, model_.front_end(),
            static_cast<std::size_t>(portion * static_cast<double>(config_.feature_cache_mib) * 0x1p20)};
  }

  Context& ctx_;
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
  BatchSplitter train_splitter_ = splitter_for(prepared_.train, "training");
  BatchSplitter dev_splitter_ = splitter_for(prepared_.dev, "dev");

  Progress progress_;
  Index steps_run_ = 0;
  Stopwatch running_;
  Stopwatch since_checkpoint_;
};

}  // namespace

std::optional<EpochMetrics> train(Context& ctx, TrainingConfig config, const std::filesystem::path& directory,
                                  TrainingObserver& observer) {
  const RunDirectory run(directory);
  Preparation prepared = prepare(ctx, config, observer);
  return Trainer(ctx, config, run, prepared, observer).run();
}

}  // namespace asr
