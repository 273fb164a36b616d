#include "asr/train/options.h"

#include <algorithm>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/settings.h"
#include "asr/data/effect.h"
#include "asr/data/text_file.h"
#include "asr/importers/download.h"
#include "asr/models/architecture.h"
#include "asr/train/option_rules.h"

namespace asr {
namespace {

constexpr double largest_count = 1e15;

// Checks the ranges of options that did not come from a file. It has the same interface as `SettingsReader`.
struct RangeCheck {
  static void field(std::string_view key, double value, Range range) {
    require(value >= range.low && value <= range.high, "{} is {}; give a number from {} to {}", key, value,
            range.low, range.high);
  }
  static void field(std::string_view key, std::integral auto value, Range range) {
    field(key, static_cast<double>(value), range);
  }
  static void field(std::string_view key, const std::vector<double>& values, Range range) {
    require(!values.empty(), "{} is empty; give at least one number", key);
    for (const double value : values) field(key, value, range);
  }
  static void field(std::string_view /*key*/, const auto& /*value*/) {}
  template <class Enum>
  static void choice(std::string_view /*key*/, Enum /*value*/, Choices<Enum> /*choices*/) {}
};

// TOML has no null, so in a file the number `absent` stands for an option that is not given.
template <class Number>
void optional_field(SettingsReader& reader, std::string_view key, std::optional<Number>& value, Range range,
                    std::type_identity_t<Number> absent = 0) {
  Number number = absent;
  reader.field(key, number, range);
  if (number != absent) value = number;
}

template <class Number>
void optional_field(SettingsWriter& writer, std::string_view key, const std::optional<Number>& value,
                    Range range, std::type_identity_t<Number> absent = 0) {
  writer.field(key, value.value_or(absent), range);
}

template <class Number>
void optional_field(const RangeCheck& /*check*/, std::string_view key, const std::optional<Number>& value,
                    Range range, std::type_identity_t<Number> absent = 0) {
  if (!value) return;
  require(*value != absent, "{} cannot be {}; leave it empty to use the default", key, absent);
  RangeCheck::field(key, *value, range);
}

// Calls `visit(key, path)` for each option that can name a file.
template <class Options, class Visit>
void path_fields(Options& options, const Visit& visit) {
  visit("train", options.train);
  visit("dev", options.dev);
  visit("test", options.test);
  visit("watch", options.watch);
  visit("arch", options.arch);
  visit("init", options.init);
  visit("init_alphabet", options.init_alphabet);
  visit("into", options.into);
  visit("alphabet", options.alphabet);
  visit("piece_model", options.piece_model);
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

template <class Settings, class Options>
void changeable_fields(Settings& settings, Options& options) {
  optional_field(settings, "epochs", options.epochs, {0, largest_count});
  optional_field(settings, "max_steps", options.max_steps, {0, largest_count});
  settings.field("patience", options.patience, {0, largest_count});
  settings.field("max_skipped_steps", options.max_skipped_steps, {1, largest_count});
  settings.field("max_skipped_share", options.max_skipped_share, {0, 1});
  settings.field("checkpoint_seconds", options.checkpoint_seconds, {0, largest_count});
  optional_field(settings, "feature_cache_mib", options.feature_cache_mib, {-1, 1e9}, -1);
  settings.field("micro_batches", options.micro_batches, {1, 1e6});
  settings.field("recompute", options.recompute);
  optional_field(settings, "dev_batch_size", options.dev_batch_size, {0, 1e6});
  settings.field("keep_checkpoints", options.keep_checkpoints, {0, 1e9});
  settings.field("segment", options.segment);
  settings.field("restyle", options.restyle);
}

template <class Settings, class Options>
void fixed_fields(Settings& settings, Options& options) {
  settings.field("seed", options.seed, {0, largest_count});
  optional_field(settings, "pieces", options.pieces, {0, 1e5});
  optional_field(settings, "batch_size", options.batch_size, {0, 1e6});
  optional_field(settings, "batch_seconds", options.batch_seconds, {0, 1e6});
  settings.field("max_seconds", options.max_seconds, {0.1, 1e5});
  settings.choice("normalize", options.normalize,
                  {{"auto", Normalize::automatic},
                   {"standard", Normalize::standard},
                   {"turkish", Normalize::turkish},
                   {"off", Normalize::off}});
  optional_field(settings, "lr", options.lr, {0, largest_count});
  settings.field("warmup", options.warmup, {0, 0.99});
  settings.choice("decay", options.decay,
                  {{"cosine", TrainingOptions::Decay::cosine},
                   {"linear", TrainingOptions::Decay::linear},
                   {"none", TrainingOptions::Decay::none}});
  settings.field("bytes", options.bytes);
  settings.field("freeze", options.freeze);
  settings.field("reset", options.reset);
  settings.field("keep_optimizer", options.keep_optimizer);
  settings.field("keep_vocabulary", options.keep_vocabulary);
  settings.field("limit_train", options.limit_train, {-largest_count, largest_count});
  settings.field("limit_dev", options.limit_dev, {-largest_count, largest_count});
  settings.choice("order", options.order,
                  {{"shuffled", TrainingOptions::Order::shuffled},
                   {"shortest", TrainingOptions::Order::shortest},
                   {"longest", TrainingOptions::Order::longest}});
  settings.choice("best_by", options.best_by,
                  {{"wer", TrainingOptions::BestBy::wer},
                   {"loss", TrainingOptions::BestBy::loss},
                   {"last", TrainingOptions::BestBy::last},
                   {"auto", TrainingOptions::BestBy::automatic}});
  settings.field("min_gain", options.min_gain, {0, largest_count});
  settings.field("plateau_epochs", options.plateau_epochs, {0, largest_count});
  settings.field("plateau_factor", options.plateau_factor, {1e-9, 1});
  settings.field("batch_per_tower", options.batch_per_tower);
  if (!std::is_same_v<Settings, SettingsWriter> || options.lora)
    optional_field(settings, "lora", options.lora, {-1, 1024}, -1);
  if (!std::is_same_v<Settings, SettingsWriter> || options.lora_scale)
    optional_field(settings, "lora_scale", options.lora_scale, {0, 2});
  settings.field("language", options.language);
}

template <class Settings, class Options>
void optimizer_fields(Settings& settings, Options& options) {
  settings.choice("type", options.kind,
                  {{"adamw", OptimizerOptions::Kind::adamw}, {"sgd", OptimizerOptions::Kind::sgd}});
  optional_field(settings, "weight_decay", options.weight_decay, {0, 1}, -1);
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
                  {{"exact", TransducerSettings::Loss::exact}, {"pruned", TransducerSettings::Loss::pruned}});
  settings.field("band", options.band, {2, 1000});
  settings.field("fast_emit", options.fast_emit, {0, 10});
  optional_field(settings, "ctc_weight", options.ctc_weight, {-1, 100}, -1);
  // A run resumes only if its written settings are unchanged, and older checkpoints lack this key.
  if (!std::is_same_v<Settings, SettingsWriter> || options.sigma != 0)
    settings.field("sigma", options.sigma, {0, 1});
}

struct Conflict {
  const char* key;
  const char* advice;
};

// Finds two options that exclude each other.
std::optional<Conflict> find_conflict(const TrainingOptions& options) {
  if (!options.arch.empty() && !options.init.empty()) return Conflict{"init", "give arch or init, not both"};
  const char* piece_key = options.pieces ? "pieces" : "piece_model";
  if (vocabulary_sources(options) > 1) {
    return Conflict{options.bytes ? "bytes" : piece_key,
                    "give only one of alphabet, pieces and piece_model, or bytes"};
  }
  if (options.batch_size && options.batch_seconds)
    return Conflict{"batch_seconds", "give batch_size or batch_seconds, not both"};
  return std::nullopt;
}

}  // namespace

TrainingOptions TrainingOptions::read(const std::filesystem::path& path) {
  return parse(read_text_file(path), path);
}

TrainingOptions TrainingOptions::parse(std::string_view toml, const std::filesystem::path& origin) {
  TrainingOptions options;
  SettingsReader root(toml, origin.string());
  path_fields(options, [&](std::string_view key, auto& value) {
    root.field(key, value);
    value = relative_to(origin.parent_path(), key, value);
  });
  changeable_fields(root, options);
  fixed_fields(root, options);
  SettingsReader optimizer_table = root.table("optimizer");
  SettingsReader augment_table = root.table("augment");
  SettingsReader transducer_table = root.table("transducer");
  root.finish();
  optimizer_fields(optimizer_table, options.optimizer);
  optimizer_table.finish();
  augment_fields(augment_table, options.augment);
  augment_table.finish();
  try {
    for (const std::string& effect : std::exchange(options.augment.effects, {}))
      options.add_effect(effect, origin.parent_path());
  } catch (const Error& error) {
    augment_table.reject("effects", error.what());
  }
  transducer_fields(transducer_table, options.transducer);
  transducer_table.finish();

  if (const std::optional<Conflict> conflict = find_conflict(options))
    root.reject(conflict->key, conflict->advice);
  return options;
}

void TrainingOptions::add_effect(std::string_view text, const std::filesystem::path& folder) {
  Effect effect = Effect::parse(text);
  if (!effect.source.empty()) effect.source = std::filesystem::absolute(folder / effect.source);
  augment.effects.push_back(effect.to_text());
}

std::string TrainingOptions::to_toml() const {
  SettingsWriter writer;
  path_fields(*this, [&](std::string_view key, const auto& value) {
    writer.field(key, relative_to(std::filesystem::current_path(), key, value));
  });
  changeable_fields(writer, *this);
  return writer.text() + fixed_settings(*this);
}

int vocabulary_sources(const TrainingOptions& options) {
  return static_cast<int>(!options.alphabet.empty()) + static_cast<int>(options.bytes) +
         static_cast<int>(options.pieces.has_value()) + static_cast<int>(!options.piece_model.empty());
}

void validate(const TrainingOptions& options) {
  const RangeCheck check;
  changeable_fields(check, options);
  fixed_fields(check, options);
  optimizer_fields(check, options.optimizer);
  augment_fields(check, options.augment);
  transducer_fields(check, options.transducer);
  if (const std::optional<Conflict> conflict = find_conflict(options)) throw Error(conflict->advice);
  require(!options.train.empty(), for_setting("train"), "there is no training data; give a manifest");
}

std::string fixed_settings(const TrainingOptions& options) {
  SettingsWriter writer;
  fixed_fields(writer, options);
  writer.heading("[optimizer]");
  optimizer_fields(writer, options.optimizer);
  writer.heading("[augment]");
  augment_fields(writer, options.augment);
  writer.heading("[transducer]");
  transducer_fields(writer, options.transducer);
  return writer.text();
}

// Checkpoints of the first release lack some keys, whose values were then fixed.
std::string settings_to_resume(TrainingOptions options) {
  if (options.lora == 0) options.lora.reset();
  if (options.best_by == TrainingOptions::BestBy::automatic) options.best_by = TrainingOptions::BestBy::wer;
  options.transducer.ctc_weight = options.transducer.ctc_weight.value_or(0.3);
  return fixed_settings(options);
}

std::string shared_settings(const TrainingOptions& options) {
  // These options only trade time against memory or disk space, so each rank may have its own values.
  TrainingOptions shared = options;
  shared.checkpoint_seconds = 0;
  shared.feature_cache_mib.reset();
  shared.micro_batches = 1;
  shared.recompute = false;
  shared.keep_checkpoints = 0;
  SettingsWriter writer;
  changeable_fields(writer, shared);
  return writer.text() + fixed_settings(shared);
}

}  // namespace asr
