#include <fmt/format.h>

#include <cmath>
#include <thread>

#include "asr/core/error.h"
#include "asr/core/file.h"
#include "asr/core/stop_signal.h"
#include "asr/core/units.h"
#include "asr/importers/load_model.h"
#include "asr/inference/evaluation.h"
#include "asr/train/train.h"
#include "commands.h"
#include "options/compute.h"
#include "options/data_options.h"
#include "output/run_guard.h"
#include "terminal/console.h"
#include "terminal/profile_table.h"
#include "terminal/progress.h"
#include "terminal/row_errors.h"

namespace asr::app {
namespace {

struct TrainArguments {
  std::string out;
  DataOptions data;
  ComputeOptions compute;
  std::optional<Index> towers;
  std::optional<double> tower_timeout;
  ProgressDisplay::Style progress = ProgressDisplay::Style::automatic;
  std::string tensorboard;
  bool force = false;
  bool profile = false;
};

JobOptions job_of(const TrainArguments& args) {
  if (const int processes = launched_processes();
      processes > 1 && args.towers.value_or(processes) != processes) {
    throw UsageError(
        fmt::format("each of the {} ranks that were launched is one tower; leave out --towers", processes));
  }
  JobOptions job{.devices = args.compute.named_devices(),
                 .context = args.compute.context_options(),
                 .towers = args.towers,
                 .launcher = mpi_launcher()};
  job.tower_timeout = args.tower_timeout.value_or(job.tower_timeout);
  if (!args.tensorboard.empty()) job.tensorboard = args.tensorboard == "none" ? "" : args.tensorboard;
  return job;
}

// Adds the command's own duties to the progress display: it protects existing files, profiles, and turns
// signals into a request to stop.
class TrainCommandObserver final : public ProgressDisplay {
 public:
  TrainCommandObserver(const TrainArguments& args, const TrainingOptions& settings)
      : ProgressDisplay(args.progress), args_(args), settings_(settings) {}

  std::stop_token stop_token() const { return stop_.get_token(); }

  void run_replica(Context& ctx, int rank, const std::function<void()>& work) override {
    if (rank == 0) {
      OutputGuard guard(args_.force);
      args_.data.add_inputs_to(guard, settings_);
      check_run_directory(args_.out, guard);
    }
    std::optional<Profile> profile;
    if (args_.profile) profile.emplace(ctx);
    work();
    if (rank != 0) return;
    erase_bar();
    if (profile) print_profile(profile->summarize(), "a mean step");
  }

  // Until now there was nothing to save, so a signal ended the process at once. A signal handler may not call
  // `request_stop`, so a thread does that.
  void started() override {
    ProgressDisplay::started();
    StopSignal::catch_until_released();
    signal_watcher_ = std::jthread([this](const std::stop_token& finished) {
      while (!finished.stop_requested() && !StopSignal::received())
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      stop_.request_stop();
    });
  }

 private:
  const TrainArguments& args_;
  const TrainingOptions& settings_;
  std::stop_source stop_;
  std::jthread signal_watcher_;
};

std::string summary_of(const TrainingResult& result) {
  const EpochMetrics& best = result.best;
  if (std::isnan(best.dev_wer)) return fmt::format("epoch {}", best.epoch);
  std::string summary = fmt::format("epoch {}, dev WER {:.2f}%", best.epoch, 100 * best.dev_wer);
  if (result.start) {
    summary += best.epoch == 0 ? "; no epoch did better, so this is the starting model"
                               : fmt::format(", from {:.2f}% before training", 100 * result.start->dev_wer);
  }
  return result.skipped_dev_rows == 0
             ? summary
             : fmt::format("{} (without {} skipped dev rows)", summary, result.skipped_dev_rows);
}

TrainingResult train_with_display(const TrainArguments& args, const TrainingOptions& settings) {
  TrainCommandObserver observer(args, settings);
  return train(settings, args.out, observer, job_of(args), observer.stop_token());
}

int run(const TrainArguments& args) {
  const TrainingOptions settings = args.data.settings();
  if (settings.train.empty()) throw UsageError("--train is required");
  const TrainingResult result = train_with_display(args, settings);
  StopSignal::release();
  // Only rank 0 reports failure, because the launcher would kill it early if another rank exited with an
  // error.
  if (!result.is_leader) return 0;
  if (result.interrupted) {
    print_error(fmt::format("interrupted; the same command resumes from the checkpoint in {}", args.out));
    return 1;
  }
  print_note(fmt::format("tensor memory: {} at its peak, {} reserved", format_bytes(result.memory.peak_bytes),
                         format_bytes(result.memory.live_bytes + result.memory.cached_bytes)));
  // Loading checks the file, which an earlier process may have written before this run resumed.
  load_model(result.model);
  print_result(printable(result.model.string()) + ": " + summary_of(result));
  if (settings.test.empty()) return 0;
  Context ctx(result.device, args.compute.context_options());
  const Manifest test_set = read_manifests(settings.test, Wanted::both, "test");
  const Evaluation test = evaluate(Recognizer(ctx, result.model), test_set, RowErrors(test_set));
  print_result("test: " + test.summary());
  return test.skipped == 0 ? 0 : 1;
}

void define_optimization(Options options, TrainingOverrides& set) {
  constexpr Index most = 1'000'000'000;
  options.count("--epochs", set.value(&TrainingOptions::epochs), 1, most,
                "Passes over the training set (default: 30; 60 for a new model with attention; for a "
                "pretrained model, chosen "
                "from the amount of data)");
  options.count(
      "--max-steps", set.value(&TrainingOptions::max_steps), 1, 1000 * most,
      "Stop after this many steps; without --epochs, this is also the length of the learning rate schedule");
  options.positive("--lr", set.value(&TrainingOptions::lr), 1e15,
                   "Peak learning rate (default: 2e-3; 5e-4 with --init; a pretrained model has its own)");
  options.count("--batch-size", set.value(&TrainingOptions::batch_size), 1, 1'000'000,
                "Utterances in a batch, summed over all towers; replaces --batch-seconds");
  options.positive("--batch-seconds", set.value(&TrainingOptions::batch_seconds), 1e6,
                   "Seconds of audio in a batch (default: 40; a pretrained model has its own)");
  const auto set_loss = [](TrainingOptions& settings, const std::string& name) {
    settings.transducer.loss =
        name == "pruned" ? TransducerSettings::Loss::pruned : TransducerSettings::Loss::exact;
  };
  options.choice("--loss", set.bind<std::string>(set_loss), {"exact", "pruned"},
                 "Transducer (RNN-T) loss; the pruned loss is faster with many word pieces (default: exact)");
  options.count(
      "--patience", set.value(&TrainingOptions::patience), 0, most,
      "Early stopping: stop after this many epochs without improvement on the dev set (default: never)");
  options.choice(
      "--best-by", {"wer", "loss", "last"},
      "Choose the final model by dev word error rate, by dev loss, or as the last epoch, which needs no "
      "dev set (default: wer, or loss if a small dev set was set aside)",
      [&best_by = set.value(&TrainingOptions::best_by)](std::size_t index) {
        best_by = static_cast<TrainingOptions::BestBy>(index);
      });
  options.count(
      "--seed", set.value(&TrainingOptions::seed), 0, 1'000'000 * most,
      "Random seed for the initial weights, the batch order, augmentation and dropout (default: 1)");
}

void replace_effects(TrainingOptions& settings, const std::vector<std::string>& effects) {
  settings.augment.effects.clear();
  try {
    for (const std::string& effect : effects) settings.add_effect(effect);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

}  // namespace

Action define_train(Options& options) {
  const auto args = std::make_shared<TrainArguments>();
  TrainingOverrides& set = args->data.overrides();
  options.required("--out", "DIR", args->out,
                   "Run directory, which receives the models, checkpoints and logs");
  OutputGuard::define(options, args->force);
  args->data.define(options);

  options.group("Data");
  options.repeated(
      "--augment", "EFFECT", set.bind<std::vector<std::string>>(replace_effects),
      "Add a data augmentation effect, such as 'reverb[p=0.2,delay=50~30]': overlay, reverb, resample, "
      "volume, pitch, tempo, frequency_mask or time_mask; may be repeated");

  options.flag("--no-segment",
               set.bind<bool>([](TrainingOptions& settings, bool) { settings.segment = false; }),
               "Skip rows that are too long, instead of cutting them by alignment with a pretrained model");
  options.flag(
      "--no-restyle", set.bind<bool>([](TrainingOptions& settings, bool) { settings.restyle = false; }),
      "Train on bare transcripts as they are, instead of giving them the model's own case and punctuation");
  options.text("--language", "LANGUAGE", set.unless_empty(&TrainingOptions::language),
               "For Whisper, the language of the speech, such as de (default: detected in each row)");

  options.group("Model");
  options.count(
      "--lora", set.value(&TrainingOptions::lora), 0, 1024,
      "Rank of the low-rank adapters (LoRA) to train, or 0 to train the weights themselves (default: 16 "
      "for Parakeet and Whisper, or where nothing else fits the memory; otherwise 0)");
  options.positive("--lora-scale", set.value(&TrainingOptions::lora_scale), 2,
                   "Multiply the trained adapters by this; under 1, the model forgets less (default: 0.5 for "
                   "Whisper on under 5 hours of speech; otherwise 1)");
  options.repeated(
      "--freeze", "LAYERS", set.unless_empty(&TrainingOptions::freeze),
      "Do not train these layers of the --init model, such as layers.0-2; may be repeated. The value "
      "none also trains wav2vec2's feature encoder, which is frozen by default");
  options.repeated("--reset", "LAYERS", set.unless_empty(&TrainingOptions::reset),
                   "Reinitialise these layers of the --init model, such as output; may be repeated");

  define_optimization(options.in_group("Optimisation"), set);

  args->compute.define(options);
  options.group("Hardware");
  options.count(
      "--micro-batches", set.value(&TrainingOptions::micro_batches), 1, 1'000'000,
      "Gradient accumulation: each tower runs its share of a batch in this many parts to save memory");
  options.flag("--recompute", set.unless_empty(&TrainingOptions::recompute),
               "Gradient checkpointing: recompute activations in the backward pass to save memory");
  options.count(
      "--towers", args->towers, 1, 4096,
      "Data-parallel replicas of the model, which share each batch (default: one for each GPU or MPI rank)");
  options.positive("--tower-timeout", args->tower_timeout, 1e6,
                   "Seconds to wait for an unresponsive replica before the job fails (default: 600)");

  options.group("Logging");
  options.choice(
      "--progress", {"auto", "lines", "none"},
      "How to show progress: auto draws a bar on a terminal, and prints lines elsewhere (default: auto)",
      [args](std::size_t index) { args->progress = static_cast<ProgressDisplay::Style>(index); });
  options.text(
      "--tensorboard", "DIR", args->tensorboard,
      "Folder for TensorBoard logs, or none to disable them (default: tensorboard in the run directory)");
  options.flag("--profile", args->profile,
               "Print the time that an average step spends in each kernel; on a GPU, also emit NVTX ranges");
  return [args] { return run(*args); };
}

}  // namespace asr::app
