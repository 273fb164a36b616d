#include <fmt/format.h>

#include <cmath>

#include "asr/core/error.h"
#include "asr/core/stop_signal.h"
#include "asr/core/units.h"
#include "asr/importers/load_model.h"
#include "asr/inference/evaluation.h"
#include "commands.h"
#include "options/data_options.h"
#include "terminal/console.h"
#include "terminal/profile_table.h"
#include "terminal/progress.h"
#include "terminal/row_errors.h"
#include "towers.h"

namespace asr::app {
namespace {

struct TrainArguments {
  std::string out;
  DataOptions data;
  std::string loss;
  std::optional<Index> epochs;
  std::optional<Index> max_steps;
  std::optional<Index> batch_size;
  std::optional<double> batch_seconds;
  std::optional<double> lr;
  std::optional<Index> seed;
  std::optional<Index> patience;
  std::optional<Index> micro_batches;
  bool recompute = false;
  std::optional<TrainingConfig::BestBy> best_by;
  std::vector<std::string> freeze;
  std::vector<std::string> reset;
  std::vector<std::string> effects;
  ProgressDisplay::Style progress = ProgressDisplay::Style::automatic;
  std::string tensorboard;
  bool force = false;
  bool profile = false;
  TowerOptions towers;
};

// The command line overrides the file. Either of two alternatives replaces both.
TrainingConfig config_of(const TrainArguments& args) {
  if (args.batch_size && args.batch_seconds)
    throw UsageError("give --batch-size or --batch-seconds, not both");
  TrainingConfig config = args.data.config();
  if (!args.loss.empty())
    config.transducer.loss =
        args.loss == "pruned" ? TransducerTraining::Loss::pruned : TransducerTraining::Loss::exact;
  if (args.batch_size || args.batch_seconds) {
    config.batch_size = args.batch_size.value_or(0);
    config.batch_seconds = args.batch_seconds.value_or(0);
  }
  config.epochs = args.epochs.value_or(config.epochs);
  config.max_steps = args.max_steps.value_or(config.max_steps);
  config.schedule.peak = args.lr.value_or(config.schedule.peak);
  config.seed = args.seed.value_or(config.seed);
  config.patience = args.patience.value_or(config.patience);
  config.micro_batches = args.micro_batches.value_or(config.micro_batches);
  config.recompute |= args.recompute;
  config.best_by = args.best_by.value_or(config.best_by);
  if (!args.freeze.empty()) config.freeze = args.freeze;
  if (!args.reset.empty()) config.reset = args.reset;
  if (!args.effects.empty()) config.augment.effects.clear();
  try {
    for (const std::string& effect : args.effects) config.add_effect(effect);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  if (config.train.empty()) throw UsageError("--train is required");
  if (config.dev.empty() && config.best_by != TrainingConfig::BestBy::last)
    throw UsageError("--dev is required, unless you give --best-by last");
  return config;
}

std::string tensorboard_folder(const TrainArguments& args) {
  if (args.tensorboard.empty()) return (std::filesystem::path(args.out) / "tensorboard").string();
  return args.tensorboard == "none" ? "" : args.tensorboard;
}

// As `asr deepspeech` and an earlier attempt leave it, with nothing that writing it again would lose.
bool is_written_by_asr(const std::filesystem::path& settings) {
  try {
    return TrainingConfig::read(settings).to_toml() == read_file(settings);
  } catch (const Error&) {
    return false;
  }
}

// A run's first file is its checkpoint, so without one, these are somebody else's.
void check_outputs(const TrainArguments& args, const TrainingConfig& config) {
  const std::filesystem::path run = args.out;
  std::error_code absent;
  if (std::filesystem::exists(run / "checkpoint.safetensors", absent)) return;
  OutputGuard guard(args.force);
  args.data.add_inputs_to(guard, config);
  for (const char* name : {"best.safetensors", "last.safetensors", "checkpoint-best.safetensors",
                           "metrics.jsonl", "steps.jsonl", "start.json", "config.toml"}) {
    const std::filesystem::path file = run / name;
    if (std::filesystem::exists(file, absent) && !(file.extension() == ".toml" && is_written_by_asr(file)))
      guard.check(file);
  }
}

std::string summary_of(const TrainingResult& best) {
  if (std::isnan(best.dev_wer)) return fmt::format("epoch {}", best.epoch);
  std::string summary = fmt::format("epoch {}, dev WER {:.2f}%", best.epoch, 100 * best.dev_wer);
  if (best.start) {
    summary += best.epoch == 0 ? "; no epoch did better, so this is the starting model"
                               : fmt::format(", from {:.2f}% before training", 100 * best.start->dev_wer);
  }
  return best.skipped_dev_rows == 0
             ? summary
             : fmt::format("{} (without {} skipped dev rows)", summary, best.skipped_dev_rows);
}

int run(const TrainArguments& args) {
  const TrainingConfig config = config_of(args);
  std::optional<TrainingResult> best;
  const std::unique_ptr<Context> ctx = args.towers.run([&](Context& own, Communicator& peers) {
    std::optional<Profile> profile;
    if (args.profile) profile.emplace(own);
    if (peers.leads()) {
      check_outputs(args, config);
      ProgressDisplay display(args.progress, args.out, tensorboard_folder(args));
      best = train(own, peers, config, args.out, display);
    } else {
      QuietObserver quiet;
      train(own, peers, config, args.out, quiet);
    }
    if (profile && peers.leads()) print_profile(profile->summarize(), "a mean step");
  });
  StopSignal::release();
  if (!ctx) return 0;  // the leader's status is the job's, and a launcher kills it if another fails first
  if (!best) {
    print_error(fmt::format("interrupted; the same command resumes from the checkpoint in {}", args.out));
    return 1;
  }
  const PoolStats pool = ctx->pool_stats();
  print_note(fmt::format("tensor memory: {} at its peak, {} reserved", format_bytes(pool.peak_bytes),
                         format_bytes(pool.live_bytes + pool.cached_bytes)));
  const std::filesystem::path model =
      std::filesystem::path(args.out) /
      (config.best_by == TrainingConfig::BestBy::last ? "last.safetensors" : "best.safetensors");
  load_model(model);  // an earlier start may have written it
  print_result(printable(model.string()) + ": " + summary_of(*best));
  if (config.test.empty()) return 0;
  const Manifest test_set = read_manifests(config.test, Wanted::both, "test");
  const Evaluation test = evaluate(Recognizer(*ctx, model), test_set, RowErrors(test_set));
  print_result("test: " + test.summary());
  return test.skipped == 0 ? 0 : 1;
}

}  // namespace

Action define_train(Options& options) {
  constexpr Index most = 1'000'000'000;
  const auto args = std::make_shared<TrainArguments>();
  options.required("--out", "DIR", args->out, "The run directory");
  OutputGuard::define(options, args->force);
  args->data.define(options);
  options.choice("--loss", args->loss, {"exact", "pruned"},
                 "Of a transducer; pruned is faster with many word pieces (default: exact)");
  options.count(
      "--epochs", args->epochs, 1, most,
      "Passes over the data (default: 30; 60 for a new Conformer; for wav2vec2, by the amount of data)");
  options.count("--max-steps", args->max_steps, 1, 1000 * most,
                "Stop here; without --epochs, also the schedule's length");
  options.count("--batch-size", args->batch_size, 1, 1'000'000,
                "Utterances in a batch, for all towers together");
  options.positive("--batch-seconds", args->batch_seconds, 1e6,
                   "Audio in a batch (default: 40, or 20 for wav2vec2)");
  options.count("--micro-batches", args->micro_batches, 1, 1'000'000,
                "Accumulate gradients: each tower runs its share of a batch in this many parts");
  options.flag("--recompute", args->recompute,
               "Save memory by running each layer again in the backward pass");
  options.positive("--lr", args->lr, 1e15,
                   "Peak learning rate (default: 2e-3; 5e-4 with --init, or 1e-4 for wav2vec2)");
  options.count("--seed", args->seed, 0, 1'000'000 * most,
                "Of the weights, the order and the augmentation (default: 1)");
  options.count("--patience", args->patience, 0, most,
                "Stop after this many epochs with no gain on dev (default: never)");
  options.choice("--best-by", {"wer", "loss", "last"},
                 "Which epoch is the result; last needs no --dev (default: wer)",
                 [args](std::size_t index) { args->best_by = static_cast<TrainingConfig::BestBy>(index); });
  options.repeated("--freeze", "LAYERS", args->freeze,
                   "Keep these weights of --init, such as layers.0-2; may be repeated. none frees wav2vec2's "
                   "feature encoder");
  options.repeated("--reset", "LAYERS", args->reset, "Draw these anew, such as output; may be repeated");
  options.repeated("--augment", "EFFECT", args->effects,
                   "Such as 'reverb[p=0.2,delay=50~30]': overlay, reverb, resample, volume, pitch, tempo, "
                   "frequency_mask or time_mask; may be repeated");
  options.choice("--progress", {"auto", "lines", "none"},
                 "A bar on a terminal, plain lines, or nothing (default: auto)",
                 [args](std::size_t index) { args->progress = static_cast<ProgressDisplay::Style>(index); });
  options.text("--tensorboard", "DIR", args->tensorboard,
               "Where its event files go, or none (default: tensorboard, in the run)");
  options.flag("--profile", args->profile,
               "Show where a step's time went, by kernel; on a GPU, also emit NVTX ranges");
  args->towers.define(options);
  return [args] { return run(*args); };
}

}  // namespace asr::app
