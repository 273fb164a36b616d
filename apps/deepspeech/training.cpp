#include <algorithm>
#include <array>

#include "asr/core/check.h"
#include "asr/core/output_file.h"
#include "asr/models/run_files.h"
#include "asr/train/options.h"
#include "deepspeech/source.h"
#include "deepspeech/stages.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

namespace fs = std::filesystem;

void translate_data(const Flags& flags, TrainingOptions& settings) {
  settings.train = flags.list("train_files");
  settings.dev = flags.list("dev_files");
  settings.watch = flags.list("metrics_files");
  settings.limit_train = limit_of(flags, "train");
  settings.limit_dev = limit_of(flags, "dev");
  settings.order =
      flags.on("reverse_train") ? TrainingOptions::Order::longest : TrainingOptions::Order::shortest;
  settings.max_seconds = 1e5;
  settings.max_skipped_share = flags.number("max-skipped-share");
  settings.batch_size = flags.integer("train_batch_size");
  settings.dev_batch_size = flags.integer("dev_batch_size");
  settings.batch_per_tower = true;
  settings.augment = Augmentation::none();
  try {
    for (const std::string& effect : flags.all("augment")) {
      if (!effect.empty()) settings.add_effect(effect);
    }
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

void translate_schedule(const Flags& flags, TrainingOptions& settings) {
  settings.epochs = flags.integer("epochs");
  settings.seed = flags.integer("random_seed");
  settings.lr = flags.number("learning_rate");
  settings.warmup = 0;
  settings.decay = TrainingOptions::Decay::none;
  settings.optimizer = {.weight_decay = 0,
                        .clip = 0,
                        .beta1 = flags.number("beta1"),
                        .beta2 = flags.number("beta2"),
                        .epsilon = flags.number("epsilon"),
                        .tensorflow_epsilon = true};
  settings.best_by = settings.dev.empty() ? TrainingOptions::BestBy::last : TrainingOptions::BestBy::loss;
  settings.min_gain = flags.number("es_min_delta");
  settings.patience = flags.on("early_stop") ? flags.integer("es_epochs") : 0;
  settings.plateau_epochs = flags.on("reduce_lr_on_plateau") ? flags.integer("plateau_epochs") : 0;
  settings.plateau_factor = flags.number("plateau_reduction");
  constexpr Index endless = 1'000'000'000;
  const auto or_endless = [&](std::string_view name) {
    return flags.integer(name) == 0 ? endless : flags.integer(name);
  };
  settings.checkpoint_seconds = static_cast<double>(or_endless("checkpoint_secs"));
  settings.keep_checkpoints = or_endless("max_to_keep");
}

void translate_start(const Flags& flags, const StoredModel& start, TrainingOptions& settings) {
  settings.init = start.file.path().string();
  settings.keep_optimizer = true;
  constexpr std::array last_first{"output", "layers.4", "layers.3", "layers.2", "layers.1"};
  settings.reset.assign(last_first.begin(), last_first.begin() + std::min(flags.integer("drop_source_layers"),
                                                                          std::ssize(last_first)));

  const double stored = start.number("learning_rate").value_or(0);
  const double given = flags.number("learning_rate");
  if (stored <= 0 || flags.on("force_initialize_learning_rate") || stored == given) return;
  print_note(
      fmt::format("the checkpoint's learning rate of {:g} holds, as in DeepSpeech; "
                  "--force_initialize_learning_rate would make it {:g}",
                  stored, given));
  settings.lr = stored;
}

void translate_labels(const Flags& flags, const std::optional<StoredModel>& start, const fs::path& run,
                      TrainingOptions& settings) {
  const std::string file = alphabet_file(flags);
  const bool keeps_labels =
      start && (settings.reset.empty() || (file.empty() && start->description.vocabulary.blank() > 0));
  if (flags.on("bytes_output_mode")) {
    settings.bytes = true;
    settings.normalize = Normalize::off;
  } else if (keeps_labels) {
    settings.keep_vocabulary = true;
    if (start->file.has_metadata("alphabet_file"))
      settings.init_alphabet = start->file.metadata("alphabet_file");
  } else {
    // The run gets a copy of the alphabet, without the unused lines that DeepSpeech allows and `asr train`
    // rejects.
    const Alphabet alphabet =
        file.empty() ? deepspeech::alphabet_of(deepspeech::english_labels()) : read_alphabet(file);
    settings.alphabet = (run / "alphabet.txt").string();
    replace_file(settings.alphabet, alphabet.to_text());
    if (!alphabet.suits_normal_text()) settings.normalize = Normalize::off;
  }
}

}  // namespace

Words plan_training(const Flags& flags, const fs::path& run) {
  TrainingOptions settings;
  translate_data(flags, settings);
  translate_schedule(flags, settings);
  std::optional<StoredModel> start;
  if (const std::optional<fs::path> path = find_start(flags)) {
    start = open_checkpoint(*path, flags, flags.integer("drop_source_layers") > 0);
    translate_start(flags, *start, settings);
  }
  const Architecture architecture =
      start ? start->description.architecture : with_flags({}, flags).architecture("the flags");

  make_folder(run);
  translate_labels(flags, start, run, settings);
  std::string& architecture_file = start ? settings.into : settings.arch;
  architecture_file = (run / "architecture.toml").string();
  replace_file(architecture_file, architecture.to_toml());
  replace_file(run / run_files::config, settings.to_toml());

  Words command{"train", "--config", (run / run_files::config).string(), "--out", run.string()};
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
