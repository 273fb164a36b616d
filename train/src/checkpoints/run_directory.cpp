#include "checkpoints/run_directory.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <thread>

#include "asr/core/check.h"
#include "asr/core/mapped_file.h"
#include "asr/core/output_file.h"
#include "asr/core/shell.h"
#include "asr/importers/load_model.h"
#include "asr/inference/speech_spans.h"
#include "asr/models/lora.h"
#include "asr/train/option_rules.h"
#include "distributed/collectives.h"
#include "plan/plan.h"

namespace asr {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SetMetrics, name, watched, loss, wer)

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann::json finds these by argument-dependent lookup
void to_json(nlohmann::json& json, const EpochMetrics& metrics) {
  json = {{"epoch", metrics.epoch},
          {"step", metrics.step},
          {"train_loss", metrics.train_loss},
          {"seconds", metrics.seconds}};
  if (!std::isnan(metrics.dev_loss))
    json.update({{"dev_loss", metrics.dev_loss}, {"dev_wer", metrics.dev_wer}});
  if (!metrics.sets.empty()) json["sets"] = metrics.sets;
}

void from_json(const nlohmann::json& json, EpochMetrics& metrics) {
  metrics = {json.at("epoch"),
             json.at("step"),
             json.at("train_loss"),
             json.value("dev_loss", std::nan("")),
             json.value("dev_wer", std::nan("")),
             json.at("seconds"),
             json.value("sets", std::vector<SetMetrics>())};
}
// NOLINTEND(misc-use-internal-linkage)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, epoch, batch, step, skipped_in_a_row, loss_sum, utterances,
                                   seconds, history)

namespace {

using Json = nlohmann::json;

FileLock lock(const std::filesystem::path& folder) {
  make_folder(folder);
  FileLock file(folder / ".lock");
  // Retry for two seconds, because mpirun can return before a rank that it has killed releases the lock.
  for (int tries = 0; tries < 100 && !file.try_lock(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  require(file.try_lock(), {ErrorKind::io, "out"},
          "{}: another run is using this folder; wait for it, or choose another run directory",
          folder.string());
  remove_temporary_files(folder);
  return file;
}

// Makes a real copy. With hard links, overwriting one file in place, as cp does, would change all of them.
void replace_by_copy(const std::filesystem::path& path, const std::filesystem::path& original) {
  replace_file(path, map_file(original).bytes());
}

TensorFile read_checkpoint(const std::filesystem::path& path) {
  return {path, map_model_file(path), std::array{checkpoint_format, lora_format}};
}

void load_state(Context& ctx, const TensorFile& file, const Model& model, Optimizer& optimizer) {
  for (const auto& [name, value] : state_of(model, optimizer))
    value.copy_from(ctx, file.tensor(name, value.shape()));
  optimizer.set_steps(std::stoll(file.metadata("optimizer_steps")));
}

void share_state(Context& ctx, Communicator& peers, const Model& model, Optimizer& optimizer) {
  optimizer.set_steps(peers.all_gather_values(optimizer.steps()).front());
  broadcast_tensors(ctx, peers, state_of(model, optimizer));
  WeightAccess::after_other_change(model.parameters());
}

// Replaces invalid UTF-8 instead of throwing, because file names can hold any bytes.
std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

// Returns a metadata value as this release would write it, with defaults for keys that older releases lacked.
std::string stored_identity(const TensorFile& file, const std::string& key) {
  const std::string& text = file.metadata(key);
  if (key == "architecture") return Architecture::parse(text, file.path().string()).to_toml();
  return key == "settings" ? settings_to_resume(TrainingOptions::parse(text, file.path())) : text;
}

// Describes how an identity value has changed, in brackets, or returns an empty string if there is no short
// description. For TOML it quotes the first line that differs.
std::string difference_in(const std::string& key, const std::string& then, const std::string& now) {
  if (key.ends_with("_data"))
    return " (a row was added, changed or skipped, or the setting segment or restyle has changed it)";
  if (key == lora_keys::base_checksum) return " (the weights of the starting model have changed)";
  if (key == "initial_model") return fmt::format(" (it had {})", then.empty() ? "none" : then);
  const auto lines_of = [](const std::string& text) {
    std::vector<std::string> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
  };
  const std::vector<std::string> old_lines = lines_of(then);
  const std::vector<std::string> new_lines = lines_of(now);
  const auto [a, b] = std::ranges::mismatch(old_lines, new_lines);
  const auto is_setting = [](const auto& line, const auto& lines) {
    return line != lines.end() && line->find(" = ") != std::string::npos;
  };
  // An empty setting is not written, so it shows up as a missing line.
  const bool was_set =
      is_setting(a, old_lines) && (new_lines.size() <= old_lines.size() || key != "settings");
  const bool is_set = is_setting(b, new_lines) && (new_lines.size() >= old_lines.size() || key != "settings");
  if (!was_set && !is_set) return {};
  return fmt::format(" (it had {}; now {})", was_set ? *a : "no such setting", is_set ? *b : "none");
}

}  // namespace

std::vector<Parameter> state_of(const Model& model, const Optimizer& optimizer) {
  std::vector<Parameter> tensors = model.own_parameters();
  std::ranges::move(optimizer.moments(), std::back_inserter(tensors));
  return tensors;
}

RunDirectory::RunDirectory(std::filesystem::path path, Communicator& peers, bool in_background)
    : path_(std::move(path)), peers_(peers), in_background_(in_background) {
  if (peers.is_leader()) lock_.emplace(lock(path_));
}

std::optional<Progress> RunDirectory::restore(Context& ctx, const Metadata& identity, const Model& model,
                                              Optimizer& optimizer, TrainingObserver& observer) const {
  const std::string progress =
      peers_.broadcast(peers_.is_leader() ? load(ctx, identity, model, optimizer, observer) : "");
  share_state(ctx, peers_, model, optimizer);
  if (progress.empty()) return std::nullopt;
  const Json stored = Json::parse(progress);
  auto restored = stored.get<Progress>();
  restored.first_candidate = stored.value("first_candidate", 0);
  if (stored.contains("start")) restored.start = stored["start"].get<EpochMetrics>();
  return restored;
}

void RunDirectory::restore_best(Context& ctx, const Model& model, Optimizer& optimizer) const {
  finish_saving();
  if (peers_.is_leader() && std::filesystem::exists(best_checkpoint()))
    load_state(ctx, read_checkpoint(best_checkpoint()), model, optimizer);
  share_state(ctx, peers_, model, optimizer);
}

std::string RunDirectory::fine_tuning_advice() const {
  for (const std::filesystem::path& model : {last_model(), best_model()}) {
    try {
      load_model(model);
      return fmt::format(", where fine-tuning from {} keeps what this run has learnt",
                         shell_quoted(model.string()));
    } catch (const Error&) {
      continue;
    }
  }
  return {};
}

TensorFile RunDirectory::open_checkpoint() const {
  try {
    return read_checkpoint(checkpoint());
  } catch (const DamagedFile& error) {
    const std::string advice = fine_tuning_advice();
    throw Error(error.kind(), error.message(), error.hint() + ", or choose another run directory" + advice,
                advice.empty() ? "out" : "init");
  }
}

std::string RunDirectory::load(Context& ctx, const Metadata& identity, const Model& model,
                               Optimizer& optimizer, TrainingObserver& observer) const {
  if (!std::filesystem::exists(checkpoint())) return {};
  const TensorFile file = open_checkpoint();
  const std::string& progress = file.metadata("progress");
  if (Json::parse(progress).get<Progress>().step == 0) return {};

  const auto require_same = [&](const std::string& key) {
    const std::string stored = stored_identity(file, key);
    if (stored == identity.at(key)) return;
    std::string what = key;
    std::ranges::replace(what, '_', ' ');
    const std::string advice = key == "architecture" ? "" : fine_tuning_advice();
    fail(for_setting(advice.empty() ? "out" : "init"),
         "{}: the run here differs in its {}{}; repeat its settings to resume it, or choose another run "
         "directory{}",
         path_.string(), what, difference_in(key, stored, identity.at(key)), advice);
  };
  // The data is compared before the vocabulary and the settings, because different data can change both.
  for (const char* key : {"architecture", "text_normalization", "training_data", "dev_data"})
    require_same(key);
  if (file.has_metadata(lora_keys::scale) != identity.contains(lora_keys::scale)) require_same("settings");
  for (const auto& [key, value] : identity) {
    // The utterance length follows from the data, and older checkpoints lack it.
    if (key != audio_key && key != "utterance_seconds") require_same(key);
  }
  if (file.has_metadata(audio_key) && file.metadata(audio_key) != identity.at(std::string(audio_key))) {
    observer.note(
        "the training clips have the lengths and transcripts that this run began with, but other samples. "
        "Unless they were only converted, or this is another kind of processor, stop and choose another run "
        "directory");
  }
  load_state(ctx, file, model, optimizer);
  Json stored = Json::parse(progress);
  const bool chooses =
      TrainingOptions::parse(identity.at("settings"), path_).best_by != TrainingOptions::BestBy::last;
  if (chooses && (stored.contains("start") || !stored.at("history").empty()) &&
      !std::filesystem::exists(best_model()) && !std::filesystem::exists(adapters_of(best_model()))) {
    observer.note(best_model().string() +
                  ": is missing, so the best model is chosen among the epochs to come");
    stored.erase("start");
    stored["first_candidate"] = stored["history"].size();
  }
  return text_of(stored);
}

void RunDirectory::save_checkpoint(Context& ctx, Metadata metadata, const Model& model,
                                   const Optimizer& optimizer, const Progress& progress,
                                   Copies copies) const {
  if (!peers_.is_leader()) return;
  Json stored = progress;
  if (progress.first_candidate > 0) stored["first_candidate"] = progress.first_candidate;
  if (progress.start) stored["start"] = *progress.start;
  metadata["progress"] = text_of(stored);
  metadata["optimizer_steps"] = std::to_string(optimizer.steps());
  write([this, copies, step = progress.step,
         write_file = prepare_tensor_file(ctx, copies.as_best ? best_checkpoint() : checkpoint(),
                                          model.has_base() ? lora_format : checkpoint_format,
                                          std::move(metadata), state_of(model, optimizer))] {
    write_file();
    if (copies.as_best) replace_by_copy(checkpoint(), best_checkpoint());
    if (copies.numbered > 0) keep_numbered(step, copies.numbered);
  });
}

// The lock is held on a file in the folder, so removing the folder also removes the lock.
void RunDirectory::require_lock() const {
  require(lock_ && lock_->is_in_place(), {ErrorKind::io, "out"},
          "{}: was removed or moved while this run was using it; start again in another run directory",
          path_.string());
}

void RunDirectory::write(std::function<void()> work) const {
  auto checked = [this, work = std::move(work)] {
    require_lock();
    work();
  };
  if (in_background_) {
    writer_.start(std::move(checked));
  } else {
    checked();
  }
}

void RunDirectory::keep_numbered(Index step, Index count) const {
  constexpr std::string_view prefix = run_files::numbered_checkpoint_prefix;
  const auto file_of = [&](Index number) { return path_ / fmt::format("{}{}.safetensors", prefix, number); };
  replace_by_copy(file_of(step), checkpoint());
  std::set<Index> steps;
  for (const std::filesystem::path& entry : std::filesystem::directory_iterator(path_)) {
    const std::string name = entry.filename().string();
    Index number = 0;
    if (name.starts_with(prefix)) std::from_chars(&name[prefix.size()], &name[name.size()], number);
    if (entry == file_of(number) && number <= step) steps.insert(number);
  }
  for (; std::ssize(steps) > count; steps.erase(steps.begin()))
    std::filesystem::remove(file_of(*steps.begin()));
}

std::filesystem::path RunDirectory::adapters_of(const std::filesystem::path& model) const {
  return path_ / (model == best_model() ? run_files::best_adapters : run_files::last_adapters);
}

void RunDirectory::save_model(Context& ctx, const Model& model, const Metadata& identity,
                              const std::filesystem::path& path) const {
  if (!peers_.is_leader()) return;
  if (!model.has_base()) {
    write(model.prepare_save(ctx, path));
    return;
  }
  Metadata base;
  for (const char* key :
       {lora_keys::base_path, lora_keys::base_suffix, lora_keys::base_checksum, lora_keys::scale})
    base[key] = identity.at(key);
  write([path, write_file = model.prepare_save(ctx, adapters_of(path), std::move(base))] {
    write_file();
    std::filesystem::remove(path);
  });
}

void RunDirectory::merge_adapters(const std::filesystem::path& path, int threads) const {
  if (!peers_.is_leader() || (std::filesystem::exists(path) && !std::filesystem::exists(adapters_of(path))))
    return;
  require_lock();
  Context host(Device::cpu(), {.pool = PoolPolicy::unpooled, .threads = threads});
  Model(host, load_model(adapters_of(path))).save(host, path);
}

// A row of a DeepSpeech sample database cannot be named in a manifest.
void RunDirectory::save_held_out(const Manifest& dev) const {
  if (!peers_.is_leader()) return;
  std::string lines;
  for (const Utterance& row : dev.utterances) {
    if (dev.source_of(row.place) == 0 && row.excerpt.stored_at == 0) lines += to_manifest_line(row, path_);
  }
  replace_file(path_ / run_files::held_out, lines);
}

void RunDirectory::save_options(const TrainingOptions& options) const {
  if (peers_.is_leader()) replace_file(path_ / run_files::config, options.to_toml());
}

void RunDirectory::save_start(const EpochMetrics& metrics) const {
  if (!peers_.is_leader()) return;
  Json figures = metrics;
  for (const char* key : {"train_loss", "seconds"}) figures.erase(key);
  write([this, line = text_of(figures) + "\n"] { replace_file(path_ / run_files::start_metrics, line); });
}

void RunDirectory::save_metrics(const std::vector<EpochMetrics>& history) const {
  if (!peers_.is_leader()) return;
  std::string lines;
  for (std::size_t i = 0; i < history.size(); ++i) {
    if (i + 1 == history.size() || history[i + 1].epoch != history[i].epoch)
      lines += text_of(history[i]) + "\n";
  }
  write([this, lines] { replace_file(path_ / run_files::metrics, lines); });
}

}  // namespace asr
