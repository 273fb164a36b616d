#include <algorithm>
#include <array>

#include "asr/core/check.h"
#include "asr/core/output_file.h"
#include "asr/train/config.h"
#include "deepspeech/source.h"
#include "deepspeech/stages.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

namespace fs = std::filesystem;

void translate_data(const Flags& flags, TrainingConfig& config) {
  config.train = flags.list("train_files");
  config.dev = flags.list("dev_files");
  config.watch = flags.list("metrics_files");
  config.limit_train = limit_of(flags, "train");
  config.limit_dev = limit_of(flags, "dev");
  config.order = flags.on("reverse_train") ? TrainingConfig::Order::longest : TrainingConfig::Order::shortest;
  config.max_seconds = 1e5;
  config.max_skipped_share = flags.number("max-skipped-share");
  config.batch_size = flags.integer("train_batch_size");
  config.dev_batch_size = flags.integer("dev_batch_size");
  config.batch_per_tower = true;
  config.augment = Augmentation::none();
  try {
    for (const std::string& effect : flags.all("augment")) {
      if (!effect.empty()) config.add_effect(effect);
    }
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

void translate_schedule(const Flags& flags, TrainingConfig& config) {
  config.epochs = flags.integer("epochs");
  config.seed = flags.integer("random_seed");
  config.schedule = {.peak = flags.number("learning_rate"), .warmup = 0, .decay = Schedule::Decay::none};
  config.optimizer = {.weight_decay = 0,
                      .clip = 0,
                      .beta1 = flags.number("beta1"),
                      .beta2 = flags.number("beta2"),
                      .epsilon = flags.number("epsilon"),
                      .tensorflow_epsilon = true};
  config.best_by = config.dev.empty() ? TrainingConfig::BestBy::last : TrainingConfig::BestBy::loss;
  config.min_gain = flags.number("es_min_delta");
  config.patience = flags.on("early_stop") ? flags.integer("es_epochs") : 0;
  config.plateau_epochs = flags.on("reduce_lr_on_plateau") ? flags.integer("plateau_epochs") : 0;
  config.plateau_factor = flags.number("plateau_reduction");
  constexpr Index endless = 1'000'000'000;
  const auto or_endless = [&](std::string_view name) {
    return flags.integer(name) == 0 ? endless : flags.integer(name);
  };
  config.checkpoint_seconds = static_cast<double>(or_endless("checkpoint_secs"));
  config.keep_checkpoints = or_endless("max_to_keep");
}

void translate_start(const Flags& flags, const StoredModel& start, TrainingConfig& config) {
  config.init = start.file.path().string();
  config.keep_optimizer = true;
  constexpr std::array last_first{"output", "layers.4", "layers.3", "layers.2", "layers.1"};
  config.reset.assign(last_first.begin(), last_first.begin() + std::min(flags.integer("drop_source_layers"),
                                                                        std::ssize(last_first)));

  const double stored = start.number("learning_rate").value_or(0);
  if (stored <= 0 || flags.on("force_initialize_learning_rate") || stored == config.schedule.peak) return;
  print_note(
      fmt::format("the checkpoint's learning rate of {:g} holds, as in DeepSpeech; "
                  "--force_initialize_learning_rate would make it {:g}",
                  stored, config.schedule.peak));
  config.schedule.peak = stored;
}

void translate_labels(const Flags& flags, const std::optional<StoredModel>& start, const fs::path& run,
                      TrainingConfig& config) {
  const std::string file = alphabet_file(flags);
  const bool keeps_labels =
      start && (config.reset.empty() || (file.empty() && start->description.vocabulary.blank() > 0));
  if (flags.on("bytes_output_mode")) {
    config.bytes = true;
    config.normalize = Normalize::off;
  } else if (keeps_labels) {
    config.keep_vocabulary = true;
    if (start->file.has_metadata("alphabet_file"))
      config.init_alphabet = start->file.metadata("alphabet_file");
  } else {
    // A copy, without the idle lines that `asr train` would refuse.
    const Alphabet alphabet =
        file.empty() ? deepspeech::alphabet_of(deepspeech::english_labels()) : read_alphabet(file);
    config.alphabet = (run / "alphabet.txt").string();
    replace_file(config.alphabet, alphabet.to_text());
    if (!alphabet.suits_normal_text()) config.normalize = Normalize::off;
  }
}

}  // namespace

Words plan_training(const Flags& flags, const fs::path& run) {
  TrainingConfig config;
  translate_data(flags, config);
  translate_schedule(flags, config);
  std::optional<StoredModel> start;
  if (const std::optional<fs::path> path = find_start(flags)) {
    start = open_checkpoint(*path, flags, flags.integer("drop_source_layers") > 0);
    translate_start(flags, *start, config);
  }
  const Architecture architecture =
      start ? start->description.architecture : with_flags({}, flags).architecture("the flags");

  make_folder(run);
  translate_labels(flags, start, run, config);
  std::string& architecture_file = start ? config.into : config.arch;
  architecture_file = (run / "architecture.toml").string();
  replace_file(architecture_file, architecture.to_toml());
  replace_file(run / "config.toml", config.to_toml());

  Words command{"train", "--config", (run / "config.toml").string(), "--out", run.string()};
  if (flags.integer("log_level") > 1) {
    command = command + Words{"--progress", "none"};
  } else if (!flags.on("show_progressbar")) {
    command = command + Words{"--progress", "lines"};
  }
  if (!flags.text("summary_dir").empty())
    command = command + Words{"--tensorboard", (flags.text("summary_dir") / run.filename()).string()};
  return command + compute_words(flags) + passed_on(flags, {"towers"});
}

}  // namespace asr::app
