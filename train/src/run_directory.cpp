#include "run_directory.h"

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
#include "replicas.h"

namespace asr {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SetMetrics, name, watched, loss, wer)

// NOLINTBEGIN(misc-use-internal-linkage): the library looks for these beside the type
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
  require(file.try_lock(), "{}: another run is using this folder; wait for it, or choose another --out",
          folder.string());
  remove_temporary_files(folder);
  return file;
}

// Not a hard link: writing into one name, as cp does, would change them all.
void replace_by_copy(const std::filesystem::path& path, const std::filesystem::path& original) {
  replace_file(path, map_file(original).bytes());
}

void load_state(Context& ctx, const TensorFile& file, const Model& model, Optimizer& optimizer) {
  for (const auto& [name, value] : state_of(model, optimizer))
    value.copy_from(ctx, file.tensor(name, value.shape()));
  optimizer.set_steps(std::stoll(file.metadata("optimizer_steps")));
}

void share_state(Context& ctx, Communicator& peers, const Model& model, Optimizer& optimizer) {
  optimizer.set_steps(peers.gather_values(optimizer.steps()).front());
  copy_from_leader(ctx, peers, state_of(model, optimizer));
  WeightAccess::after_other_change(model.parameters());
}

// File names need not be UTF-8.
std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

// As this release would write it, with the keys that an earlier one lacked at their defaults.
std::string stored_identity(const TensorFile& file, const std::string& key) {
  const std::string& text = file.metadata(key);
  if (key == "architecture") return Architecture::parse(text, file.path().string()).to_toml();
  return key == "settings" ? TrainingConfig::parse(text, file.path()).recipe() : text;
}

// In brackets, if there is a short way to say it. Of TOML, the first line that differs.
std::string difference_in(const std::string& key, const std::string& then, const std::string& now) {
  if (key.ends_with("_data")) return " (a row was added, changed or skipped)";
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
  // A setting that is empty has no line.
  const bool was_set =
      is_setting(a, old_lines) && (new_lines.size() <= old_lines.size() || key != "settings");
  const bool is_set = is_setting(b, new_lines) && (new_lines.size() >= old_lines.size() || key != "settings");
  if (!was_set && !is_set) return {};
  return fmt::format(" (it had {}; now {})", was_set ? *a : "no such setting", is_set ? *b : "none");
}

}  // namespace

std::vector<Parameter> state_of(const Model& model, const Optimizer& optimizer) {
  std::vector<Parameter> tensors = optimizer.moments();
  tensors.insert(tensors.begin(), model.parameters().begin(), model.parameters().end());
  return tensors;
}

RunDirectory::RunDirectory(std::filesystem::path path, Communicator& peers, bool in_background)
    : path_(std::move(path)), peers_(peers), in_background_(in_background) {
  if (peers.leads()) lock_.emplace(lock(path_));
}

std::optional<Progress> RunDirectory::restore(Context& ctx, const Metadata& identity, const Model& model,
                                              Optimizer& optimizer, TrainingObserver& observer) const {
  const std::string progress =
      peers_.from_leader(peers_.leads() ? load(ctx, identity, model, optimizer, observer) : "");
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
  if (peers_.leads() && std::filesystem::exists(best_checkpoint()))
    load_state(ctx, {best_checkpoint(), checkpoint_format}, model, optimizer);
  share_state(ctx, peers_, model, optimizer);
}

std::string RunDirectory::way_to_keep_weights() const {
  for (const std::filesystem::path& model : {last_model(), best_model()}) {
    try {
      const StoredModel sound = load_model(model);
      return fmt::format(", where --init {} in place of any --arch keeps what it has learnt",
                         shell_quoted(model.string()));
    } catch (const Error&) {
      continue;
    }
  }
  return {};
}

TensorFile RunDirectory::open_checkpoint() const {
  try {
    return {checkpoint(), checkpoint_format};
  } catch (const DamagedFile& error) {
    fail("{}, or choose another --out{}", error.what(), way_to_keep_weights());
  }
}

std::string RunDirectory::load(Context& ctx, const Metadata& identity, const Model& model,
                               Optimizer& optimizer, TrainingObserver& observer) const {
  if (!std::filesystem::exists(checkpoint())) return {};
  const TensorFile file = open_checkpoint();
  const std::string& progress = file.metadata("progress");
  if (Json::parse(progress).get<Progress>().step == 0) return {};

  // Other data can change the alphabet and the default settings too, so it is the cause to name.
  const auto require_same = [&](const std::string& key) {
    const std::string stored = stored_identity(file, key);
    if (stored == identity.at(key)) return;
    std::string what = key;
    std::ranges::replace(what, '_', ' ');
    fail("{}: the run here differs in its {}{}. Repeat its command to resume it, or choose another --out{}",
         path_.string(), what, difference_in(key, stored, identity.at(key)),
         key == "architecture" ? "" : way_to_keep_weights());
  };
  for (const char* key : {"architecture", "text_normalization", "training_data", "dev_data"})
    require_same(key);
  for (const auto& [key, value] : identity) {
    // The length follows from the data, and older checkpoints lack it.
    if (key != audio_key && key != "utterance_seconds") require_same(key);
  }
  if (file.has_metadata(audio_key) && file.metadata(audio_key) != identity.at(std::string(audio_key))) {
    observer.note(
        "the training clips have the lengths and transcripts that this run began with, but other samples. "
        "Unless "
        "they were only converted, or this is another kind of processor, stop and choose another --out");
  }
  load_state(ctx, file, model, optimizer);
  Json stored = Json::parse(progress);
  const bool chooses =
      TrainingConfig::parse(identity.at("settings"), path_).best_by != TrainingConfig::BestBy::last;
  if (chooses && (stored.contains("start") || !stored.at("history").empty()) &&
      !std::filesystem::exists(best_model())) {
    observer.note(best_model().string() +
                  ": is missing, so the best model is chosen among the epochs to come");
    stored.erase("start");
    stored["first_candidate"] = stored["history"].size();
  }
  return text_of(stored);
}

void RunDirectory::save_checkpoint(Context& ctx, Metadata metadata, const Model& model,
                                   const Optimizer& optimizer, const Progress& progress,
                                   Keeping keeping) const {
  if (!peers_.leads()) return;
  Json stored = progress;
  if (progress.first_candidate > 0) stored["first_candidate"] = progress.first_candidate;
  if (progress.start) stored["start"] = *progress.start;
  metadata["progress"] = text_of(stored);
  metadata["optimizer_steps"] = std::to_string(optimizer.steps());
  write(
      [this, keeping, step = progress.step,
       write_file = prepare_tensor_file(ctx, keeping.as_best ? best_checkpoint() : checkpoint(),
                                        checkpoint_format, std::move(metadata), state_of(model, optimizer))] {
        write_file();
        if (keeping.as_best) replace_by_copy(checkpoint(), best_checkpoint());
        if (keeping.numbered > 0) keep_numbered(step, keeping.numbered);
      });
}

// The lock is on a file, and goes with it if the folder is removed.
void RunDirectory::require_lock() const {
  require(lock_ && lock_->is_in_place(), ErrorKind::io,
          "{}: was removed or moved while this run was using it; start again with another --out",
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
  constexpr std::string_view prefix = "checkpoint-";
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

void RunDirectory::save_model(Context& ctx, const Model& model, const std::filesystem::path& path) const {
  if (peers_.leads()) write(model.prepare_save(ctx, path));
}

void RunDirectory::save_config(const TrainingConfig& config) const {
  if (peers_.leads()) replace_file(path_ / "config.toml", config.to_toml());
}

void RunDirectory::save_start(const EpochMetrics& metrics) const {
  if (!peers_.leads()) return;
  Json figures = metrics;
  for (const char* key : {"train_loss", "seconds"}) figures.erase(key);
  write([this, line = text_of(figures) + "\n"] { replace_file(path_ / "start.json", line); });
}

void RunDirectory::save_metrics(const std::vector<EpochMetrics>& history) const {
  if (!peers_.leads()) return;
  std::string lines;
  for (std::size_t i = 0; i < history.size(); ++i) {
    if (i + 1 == history.size() || history[i + 1].epoch != history[i].epoch)
      lines += text_of(history[i]) + "\n";
  }
  write([this, lines] { replace_file(path_ / "metrics.jsonl", lines); });
}

}  // namespace asr
