#include "asr/train/config.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "asr/core/error.h"
#include "asr/core/settings.h"
#include "asr/data/effect.h"
#include "asr/data/text_file.h"
#include "asr/importers/download.h"
#include "asr/models/architecture.h"
#include "asr/models/block.h"

namespace asr {
namespace {

constexpr double largest_count = 1e15;

// Calls `visit(key, path)` for each setting that can name a file.
template <class Config, class Visit>
void path_fields(Config& config, const Visit& visit) {
  visit("train", config.train);
  visit("dev", config.dev);
  visit("test", config.test);
  visit("watch", config.watch);
  visit("arch", config.arch);
  visit("init", config.init);
  visit("init_alphabet", config.init_alphabet);
  visit("into", config.into);
  visit("alphabet", config.alphabet);
  visit("piece_model", config.piece_model);
}

std::string relative_to(const std::filesystem::path& folder, std::string_view key, const std::string& value) {
  const bool preset =
      (key == "arch" || key == "into") && std::ranges::count(Architecture::presets(), value) > 0;
  std::error_code unreadable;
  const bool on_hub = key == "init" && looks_like_hub_name(value) &&
                      !std::filesystem::exists(folder / value.substr(0, value.find(':')), unreadable);
  return value.empty() || preset || on_hub ? value : (folder / value).string();
}

std::vector<std::string> relative_to(const std::filesystem::path& folder, std::string_view key,
                                     std::vector<std::string> values) {
  for (std::string& value : values) value = relative_to(folder, key, value);
  return values;
}

template <class Settings, class Config>
void running_fields(Settings& settings, Config& config) {
  settings.field("epochs", config.epochs, {0, largest_count});
  settings.field("max_steps", config.max_steps, {0, largest_count});
  settings.field("patience", config.patience, {0, largest_count});
  settings.field("max_skipped_steps", config.max_skipped_steps, {1, largest_count});
  settings.field("max_skipped_share", config.max_skipped_share, {0, 1});
  settings.field("checkpoint_seconds", config.checkpoint_seconds, {0, largest_count});
  settings.field("feature_cache_mib", config.feature_cache_mib, {-1, 1e9});
  settings.field("micro_batches", config.micro_batches, {1, 1e6});
  settings.field("recompute", config.recompute);
  settings.field("dev_batch_size", config.dev_batch_size, {0, 1e6});
  settings.field("keep_checkpoints", config.keep_checkpoints, {0, 1e9});
}

template <class Settings, class Config>
void recipe_fields(Settings& settings, Config& config) {
  settings.field("seed", config.seed, {0, largest_count});
  settings.field("pieces", config.pieces, {0, 1e5});
  settings.field("batch_size", config.batch_size, {0, 1e6});
  settings.field("batch_seconds", config.batch_seconds, {0, 1e6});
  settings.field("max_seconds", config.max_seconds, {0.1, 1e5});
  settings.choice("normalize", config.normalize,
                  {{"auto", Normalize::automatic},
                   {"standard", Normalize::standard},
                   {"turkish", Normalize::turkish},
                   {"off", Normalize::off}});
  settings.field("lr", config.schedule.peak, {0, largest_count});
  settings.field("warmup", config.schedule.warmup, {0, 0.99});
  settings.choice("decay", config.schedule.decay,
                  {{"cosine", Schedule::Decay::cosine},
                   {"linear", Schedule::Decay::linear},
                   {"none", Schedule::Decay::none}});
  settings.field("bytes", config.bytes);
  settings.field("freeze", config.freeze);
  settings.field("reset", config.reset);
  settings.field("keep_optimizer", config.keep_optimizer);
  settings.field("keep_vocabulary", config.keep_vocabulary);
  settings.field("limit_train", config.limit_train, {-largest_count, largest_count});
  settings.field("limit_dev", config.limit_dev, {-largest_count, largest_count});
  settings.choice("order", config.order,
                  {{"shuffled", TrainingConfig::Order::shuffled},
                   {"shortest", TrainingConfig::Order::shortest},
                   {"longest", TrainingConfig::Order::longest}});
  settings.choice("best_by", config.best_by,
                  {{"wer", TrainingConfig::BestBy::wer},
                   {"loss", TrainingConfig::BestBy::loss},
                   {"last", TrainingConfig::BestBy::last}});
  settings.field("min_gain", config.min_gain, {0, largest_count});
  settings.field("plateau_epochs", config.plateau_epochs, {0, largest_count});
  settings.field("plateau_factor", config.plateau_factor, {1e-9, 1});
  settings.field("batch_per_tower", config.batch_per_tower);
}

template <class Settings, class Options>
void optimizer_fields(Settings& settings, Options& options) {
  settings.choice("type", options.kind,
                  {{"adamw", OptimizerOptions::Kind::adamw}, {"sgd", OptimizerOptions::Kind::sgd}});
  settings.field("weight_decay", options.weight_decay, {0, 1});
  settings.field("clip", options.clip, {0, largest_count});
  if (options.kind == OptimizerOptions::Kind::sgd) {
    settings.field("momentum", options.momentum, {0, 0.9999});
  } else {
    settings.field("beta1", options.beta1, {0, 0.9999});
    settings.field("beta2", options.beta2, {0, 0.99999});
    settings.field("epsilon", options.epsilon, {1e-20, 1});
    settings.field("tensorflow_epsilon", options.tensorflow_epsilon);
  }
}

template <class Settings, class Options>
void augment_fields(Settings& settings, Options& options) {
  settings.field("speeds", options.speeds, {0.5, 2});
  settings.field("frequency_masks", options.frequency_masks, {0, 100});
  settings.field("frequency_mask_bands", options.frequency_mask_bands, {0, 512});
  settings.field("time_masks", options.time_masks, {0, 100});
  settings.field("time_mask_frames", options.time_mask_frames, {0, 10000});
  settings.field("time_mask_share", options.time_mask_share, {0, 1});
  settings.field("effects", options.effects);
}

template <class Settings, class Options>
void transducer_fields(Settings& settings, Options& options) {
  settings.choice("loss", options.loss,
                  {{"exact", TransducerTraining::Loss::exact}, {"pruned", TransducerTraining::Loss::pruned}});
  settings.field("band", options.band, {2, 1000});
  settings.field("fast_emit", options.fast_emit, {0, 10});
  settings.field("ctc_weight", options.ctc_weight, {0, 100});
}

// Attention starts with no sense of what is near, and takes longer to learn.
Index default_epochs(const TrainingConfig& config) {
  const bool attends = config.init.empty() &&
                       std::ranges::any_of(Architecture::find(config.arch).layers, [](const auto& layer) {
                         return layer->template as<BlockConfig>() != nullptr;
                       });
  return attends ? 60 : 30;
}

double default_rate(const TrainingConfig& config) {
  const double from_scratch = config.optimizer.kind == OptimizerOptions::Kind::sgd ? 2e-2 : 2e-3;
  return config.init.empty() ? from_scratch : from_scratch / 4;
}

}  // namespace

TrainingConfig TrainingConfig::read(const std::filesystem::path& path) {
  return parse(read_text_file(path), path);
}

TrainingConfig TrainingConfig::parse(std::string_view toml, const std::filesystem::path& origin) {
  TrainingConfig config;
  SettingsReader root(toml, origin.string());
  path_fields(config, [&](std::string_view key, auto& value) {
    root.field(key, value);
    value = relative_to(origin.parent_path(), key, value);
  });
  running_fields(root, config);
  recipe_fields(root, config);
  SettingsReader optimizer_table = root.table("optimizer");
  SettingsReader augment_table = root.table("augment");
  SettingsReader transducer_table = root.table("transducer");
  root.finish();
  optimizer_fields(optimizer_table, config.optimizer);
  optimizer_table.finish();
  augment_fields(augment_table, config.augment);
  augment_table.finish();
  try {
    for (const std::string& effect : std::exchange(config.augment.effects, {}))
      config.add_effect(effect, origin.parent_path());
  } catch (const Error& error) {
    augment_table.reject("effects", error.what());
  }
  transducer_fields(transducer_table, config.transducer);
  transducer_table.finish();

  if (!config.arch.empty() && !config.init.empty()) root.reject("init", "give arch or init, not both");
  const char* piece_key = config.pieces > 0 ? "pieces" : "piece_model";
  if (config.vocabulary_sources() > 1)
    root.reject(config.bytes ? "bytes" : piece_key,
                "give only one of alphabet, pieces and piece_model, or bytes");
  if (config.batch_size > 0 && config.batch_seconds > 0) {
    root.reject("batch_seconds", "give batch_size or batch_seconds, not both");
  }
  return config;
}

void TrainingConfig::add_effect(std::string_view text, const std::filesystem::path& folder) {
  Effect effect = Effect::parse(text);
  if (!effect.source.empty()) effect.source = std::filesystem::absolute(folder / effect.source);
  augment.effects.push_back(effect.to_text());
}

void TrainingConfig::resolve(int towers) {
  if (std::exchange(batch_per_tower, false)) {
    batch_size *= towers;
    dev_batch_size *= towers;
  }
  if (arch.empty() && init.empty()) arch = "ds2-small";
  if (epochs == 0 && max_steps == 0) epochs = default_epochs(*this);
  if (batch_size == 0 && batch_seconds == 0) batch_seconds = 40;
  if (schedule.peak == 0) schedule.peak = default_rate(*this);
}

double TrainingConfig::steps_an_epoch(Index utterances, double seconds) const {
  return batch_size > 0 ? static_cast<double>(utterances) / static_cast<double>(batch_size)
                        : seconds / batch_seconds;
}

// AdamW forgets an update over 1 / (rate * decay) steps, which is best kept to a fixed number of epochs.
void TrainingConfig::resolve_weight_decay(Index utterances, double seconds) {
  constexpr double epochs_remembered = 30;
  constexpr double weakest = 0.01;
  constexpr double strongest = 0.3;
  if (optimizer.weight_decay >= 0) return;
  const double steps = steps_an_epoch(utterances, seconds);
  const double hundredths = std::round(100 / (schedule.peak * steps * epochs_remembered));
  const bool new_adamw_model = init.empty() && optimizer.kind == OptimizerOptions::Kind::adamw;
  optimizer.weight_decay = new_adamw_model ? std::clamp(hundredths / 100, weakest, strongest) : weakest;
}

std::string TrainingConfig::to_toml() const {
  SettingsWriter writer;
  path_fields(*this, [&](std::string_view key, const auto& value) {
    writer.field(key, relative_to(std::filesystem::current_path(), key, value));
  });
  running_fields(writer, *this);
  return writer.text() + recipe();
}

std::string TrainingConfig::recipe() const {
  SettingsWriter writer;
  recipe_fields(writer, *this);
  writer.heading("[optimizer]");
  optimizer_fields(writer, optimizer);
  writer.heading("[augment]");
  augment_fields(writer, augment);
  writer.heading("[transducer]");
  transducer_fields(writer, transducer);
  return writer.text();
}

}  // namespace asr
