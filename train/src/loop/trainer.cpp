#include "asr/train/trainer.h"

#include <algorithm>
#include <cassert>

#include "asr/core/check.h"
#include "asr/core/context_access.h"
#include "asr/core/pool.h"
#include "asr/core/profile.h"
#include "asr/core/stopwatch.h"
#include "asr/core/units.h"
#include "asr/core/utf8.h"
#include "asr/models/lora.h"
#include "asr/train/fine_tuning.h"
#include "asr/train/option_rules.h"
#include "checkpoints/checkpointer.h"
#include "distributed/collectives.h"
#include "logs/step_reporter.h"
#include "loop/adapter_scale.h"
#include "loop/validator.h"
#include "plan/transfer.h"

namespace asr {
namespace {

// One replica's training loop. Every decision in it depends only on values that all replicas have exchanged,
// so they all make the same collective calls. Its functions that return a bool return false if interrupted.
class Trainer {
 public:
  Trainer(Context& ctx, Communicator& peers, const TrainingPlan& plan, const RunDirectory& directory,
          Model& model, const Objective& objective, Optimizer& optimizer, TrainingObserver& observer,
          ShouldStop should_stop)
      : ctx_(ctx),
        peers_(peers),
        plan_(plan),
        directory_(directory),
        model_(model),
        optimizer_(optimizer),
        observer_(observer),
        runner_(ctx, peers, plan, model, objective, optimizer, observer, should_stop) {}

  TrainingResult run() {
    const std::optional<Progress> saved =
        directory_.restore(ctx_, plan_.identity, model_, optimizer_, observer_);
    progress_ = saved.value_or(Progress());
    validation_ = {progress_, options_};
    if (is_finished()) {
      observer_.note("this run has finished; raise epochs or max_steps to train it further");
    } else if (!begin(saved.has_value()) || !train_to_end()) {
      directory_.finish_saving();
      return {.interrupted = true};
    }
    directory_.finish_saving();
    if (validation_.stops_early)
      observer_.note(fmt::format("stopping early: {} epochs brought no gain on dev", options_.patience));
    return result();
  }

 private:
  bool is_out_of_steps() const { return options_.max_steps && progress_.step >= *options_.max_steps; }

  bool is_finished() const {
    const bool validated = !progress_.history.empty() && progress_.history.back().step == progress_.step;
    const bool out_of_epochs = options_.epochs && progress_.epoch >= *options_.epochs;
    return validated && (is_out_of_steps() || out_of_epochs || validation_.stops_early);
  }

  bool begin(bool resumed) {
    if (resumed)
      observer_.note(fmt::format("resuming in epoch {}, at step {}", progress_.epoch + 1, progress_.step));
    run_largest_batches();
    observer_.started();
    if (!resumed) checkpointer_.save_new_run();
    if (!resumed && !options_.init.empty() && !options_.dev.empty()) {
      EpochMetrics metrics;
      if (!validate(metrics)) return false;
      progress_.start = metrics;
      observer_.scored_start(metrics);
      checkpointer_.save_initial_model(metrics);
    }
    checkpointer_.begin_training();
    return true;
  }

  // This dry run reveals a shortage of memory at once, and grows the memory pool before the first step.
  void run_largest_batches() {
    const std::vector<Example> share = largest_batch(planner_.longest_training_shares(seed_));
    runner_.train({share, features_.load_plain(Role::train, share)}, 1, {progress_.step, 1},
                  StepRunner::Stop::never);
    optimizer_.discard_gradients();
    validator_.run_largest_batches();
  }

  bool train_to_end() {
    StepReporter reporter(options_, model_.sample_rate());
    while (!is_finished()) {
      if (!train_epoch(reporter)) return false;
    }
    return true;
  }

  // Trains until the epoch ends or the run reaches `max_steps`, then validates.
  bool train_epoch(StepReporter& reporter) {
    assert(WeightAccess::bf16_copy_is_current(model_.parameters()));
    Stopwatch clock;
    const Random random = seed_.fork("epochs").fork(progress_.epoch);
    const BatchPlan batches = planner_.training_batches(progress_.epoch, random);
    const Index count = std::ssize(batches);
    const BatchPlan shares = planner_.own_shares(batches);
    Loader loader = features_.training_loader(shares, progress_, random);
    reporter.start_epoch(count);
    while (progress_.batch < count && !is_out_of_steps()) {
      StepReporter::Step step{.batch = batches[progress_.batch]};
      if (const Profile::Step profiled(ctx_);
          !train_step({shares[progress_.batch], wait_for_batch(loader, step)},
                      progress_.run_fraction(options_, count, 0.5), step))
        return false;
      step.seconds = clock.lap();
      progress_.seconds += step.seconds;
      const StepReport report = reporter.report(step, progress_, ctx_.pool_stats());
      observer_.stepped(report);
      if (constexpr Index enough_to_tell = 5;
          plan_.description.fine_tuning && reporter.steps_run() == enough_to_tell)
        observer_.note(
            fmt::format("at this pace, training takes about {} more", format_duration(report.seconds_left)));
    }
    return end_epoch(count);
  }

  Loader::Batch wait_for_batch(Loader& loader, StepReporter::Step& step) {
    const Profile::Span span(ctx_, "waiting for data");
    const Stopwatch waiting;
    Loader::Batch features = loader.next();
    features->start_upload(ctx_);
    loader.upload_ahead(ctx_);
    step.waiting_seconds = waiting.seconds();
    return features;
  }

  // A checkpoint is saved between the backward pass and the update, so its weights have given valid losses.
  bool train_step(const StepRunner::Share& share, double run_fraction, StepReporter::Step& step) {
    const Index utterances = std::ssize(step.batch);
    StepRunner::Result result =
        runner_.train(share, utterances, {progress_.step, plan_.schedule.warmup_fraction_at(run_fraction)});
    directory_.check_saves();
    std::vector<std::string>& problems = result.invalid_losses;
    if (problems.empty() && (result.interrupted || checkpointer_.is_due())) checkpointer_.save();
    if (result.interrupted) return false;

    step.learning_rate = validation_.rate_factor * plan_.schedule.rate_at(run_fraction);
    step.loss = mean_over(result.loss_sum, utterances);
    if (problems.empty() && !optimizer_.step(step.learning_rate, result.gradient_norm)) {
      for (const Example& example : step.batch)
        problems.push_back(plan_.train.describe(example, "in a batch whose gradient is not finite"));
    }
    ++progress_.batch;
    ++progress_.step;
    if (problems.empty()) {
      progress_.skipped_in_a_row = 0;
      progress_.loss_sum += result.loss_sum;
      progress_.utterances += utterances;
    } else {
      skip_step(problems);
    }
    return true;
  }

  void skip_step(const std::vector<std::string>& problems) {
    optimizer_.discard_gradients();
    for (const std::string& problem : problems)
      observer_.note(fmt::format("skipping step {}: {}", progress_.step, problem));
    if (++progress_.skipped_in_a_row >= options_.max_skipped_steps)
      fail_as_diverged(fmt::format("{} steps in a row were skipped", progress_.skipped_in_a_row));
  }

  bool end_epoch(Index batches) {
    if (progress_.utterances == 0 && progress_.batch > 0)
      fail_as_diverged("every step of the epoch was skipped");
    EpochMetrics metrics{.epoch = progress_.epoch + 1,
                         .step = progress_.step,
                         .train_loss = mean_over(progress_.loss_sum, progress_.utterances),
                         .seconds = progress_.seconds};
    repair_drifted_replicas();
    if (!validate(metrics)) {
      checkpointer_.save();
      return false;
    }
    progress_.history.push_back(metrics);
    if (progress_.batch == batches) progress_.start_next_epoch();
    validation_ = {progress_, options_};
    const bool is_best = plan_.chooses_best() && validation_.best + 1 == std::ssize(progress_.history);
    checkpointer_.save_epoch(is_best);
    observer_.validated(metrics, is_best);
    if (validation_.at_plateau) {
      observer_.note(fmt::format("no gain on dev since epoch {}: going on{} at a peak learning rate of {:g}",
                                 metrics.epoch - validation_.epochs_without_gain,
                                 plan_.chooses_best() ? " from the best one" : "",
                                 validation_.rate_factor * plan_.schedule.peak));
    }
    return true;
  }

  bool validate(EpochMetrics& metrics) {
    Validator::Outcome outcome{};
    with_scaled_adapters(ctx_, model_, options_.lora_scale.value_or(1),
                         [&] { outcome = validator_.validate(metrics); });
    if (outcome == Validator::Outcome::not_finite)
      fail_as_diverged(fmt::format("the dev loss is {}", metrics.dev_loss));
    return outcome == Validator::Outcome::done;
  }

  // Each replica updates its own weights from the same gradients, so all the copies should stay identical.
  void repair_drifted_replicas() {
    const int rank = first_to_differ(ctx_, peers_, model_.parameters().flat_values());
    if (rank == 0) return;
    observer_.note(fmt::format(
        "the weights of rank {} have drifted from rank 0's, and are replaced by them. Different processors "
        "can cause that; among equal ones, suspect its memory or its link",
        rank));
    broadcast_tensors(ctx_, peers_, state_of(model_, optimizer_));
    WeightAccess::after_other_change(model_.parameters());
  }

  [[noreturn]] void fail_as_diverged(std::string_view symptom) const {
    directory_.finish_saving();
    fail({ErrorKind::numerical, "lr"},
         "training has diverged: {}. No checkpoint is harmed; start again with a lower learning rate and "
         "another run directory{}",
         symptom, directory_.fine_tuning_advice());
  }

  TrainingResult result() const {
    const Manifest& dev = plan_.dev.corpus;
    const auto is_in_dev_set = [&](const SkippedRow& row) {
      return dev.source_of(row.place) < std::ssize(options_.dev);
    };
    return {.model = plan_.chooses_best() ? directory_.best_model() : directory_.last_model(),
            .best = validation_.best >= 0 ? progress_.history[validation_.best]
                                          : progress_.start.value_or(EpochMetrics()),
            .start = progress_.start,
            .skipped_dev_rows = std::ranges::count_if(dev.skipped, is_in_dev_set)};
  }

  Context& ctx_;
  Communicator& peers_;
  const TrainingPlan& plan_;
  const TrainingOptions& options_ = plan_.options;
  const RunDirectory& directory_;
  Model& model_;
  Optimizer& optimizer_;
  TrainingObserver& observer_;

  Random seed_{static_cast<std::uint64_t>(options_.seed)};
  Progress progress_;
  ValidationState validation_{progress_, options_};
  BatchPlanner planner_{plan_, model_.front_end(), peers_};
  FeaturePipeline features_{ctx_, plan_, model_.front_end(), peers_.size()};
  StepRunner runner_;
  Validator validator_{options_, planner_, features_, runner_};
  Checkpointer checkpointer_{ctx_, directory_, plan_, model_, optimizer_, progress_, validation_};
};

std::string model_summary(const Model& model, const TrainingOptions& options) {
  constexpr std::size_t max_shown = 100;
  const Vocabulary& vocabulary = model.description().vocabulary;
  const std::u32string tokens = decode_utf8(vocabulary.listing());
  return fmt::format("model: {}, {:.2f} million parameters, {} {}: \"{}{}\"",
                     options.init.empty() ? options.arch : options.init,
                     static_cast<double>(model.parameters().elements()) / 1e6, vocabulary.blank(),
                     vocabulary.unit_name(), encode_utf8(tokens.substr(0, max_shown)),
                     tokens.size() > max_shown ? "..." : "");
}

TrainingResult train_model(Context& ctx, Communicator& peers, const TrainingPlan& plan,
                           std::optional<StoredModel>& initial, const RunDirectory& directory,
                           TrainingObserver& observer, ShouldStop should_stop) {
  const TrainingOptions& options = plan.options;
  Model model(ctx, plan.description, options.seed,
              initial && plan.uses_lora() ? block_matrices_of(*initial, options) : Parameters::Source());
  const std::string summary = model_summary(model, options);
  if (initial) (plan.uses_lora() ? load_lora_base : load_initial_weights)(ctx, *initial, options, model);
  observer.note(summary);
  const std::unique_ptr<Objective> objective = objective_type(model.architecture()).make(model, options);
  objective->warn_about(plan.train, observer);
  Optimizer optimizer(ctx, model.parameters(), plan.optimizer);
  if (initial && options.keep_optimizer) {
    const std::string warning = load_initial_moments(ctx, *initial, options, model, optimizer);
    if (!warning.empty()) observer.note(warning);
  }
  initial.reset();  // Frees the initial model's memory before training.
  if (plan.uses_lora()) ContextAccess::pool(ctx).trim();
  model.keep_prepared_weights(ctx, WeightAccess::Users::one_context);
  WeightAccess::keep_bf16_copy(model.parameters());
  return Trainer(ctx, peers, plan, directory, model, *objective, optimizer, observer, should_stop).run();
}

}  // namespace

TrainingResult train_replica(Context& ctx, Communicator& peers, const TrainingOptions& options,
                             const std::filesystem::path& run_directory, TrainingObserver& observer,
                             ShouldStop should_stop) {
  validate(options);
  require(ctx.requested_precision() != Precision::int8, for_setting("precision"),
          "int8 is only for decoding; train in bf16 or f32");
  const RunDirectory directory(run_directory, peers, ctx.device() != Device::cpu());
  std::optional<StoredModel> initial = open_initial_model(options, observer.download_progress());
  for (const std::string& note : initial ? initial->notes : std::vector<std::string>()) observer.note(note);
  const TrainingPlan plan = make_plan(ctx, peers, options, initial, run_directory, observer);
  ContextAccess::pool(ctx).trim();
  for (const std::filesystem::path& own : {directory.best_model(), directory.last_model()}) {
    std::error_code absent;
    require(!plan.uses_lora() ||
                !std::filesystem::equivalent(own, plan.identity.at(lora_keys::base_path), absent),
            for_setting("out"),
            "{}: is the starting model, which this run would replace; choose another run directory",
            own.string());
  }
  const TrainingResult result = train_model(ctx, peers, plan, initial, directory, observer, should_stop);
  if (plan.uses_lora() && !result.interrupted) {
    ContextAccess::pool(ctx).trim();
    directory.merge_adapters(result.model, ctx.threads());
  }
  return result;
}

}  // namespace asr
