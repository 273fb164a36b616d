#include "deepspeech/source.h"

#include <algorithm>
#include <cstdlib>

#include "asr/core/check.h"
#include "asr/importers/load_model.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

namespace fs = std::filesystem;

Pick pick_of(const std::string& word) {
  if (word == "best") return Pick::best;
  return word == "last" ? Pick::last : Pick::best_or_last;
}

fs::path data_home() {
  if (const char* folder = std::getenv("XDG_DATA_HOME"); folder != nullptr && *folder != '\0') return folder;
  const char* home = std::getenv("HOME");
  require(home != nullptr, "there is no home folder to keep checkpoints in; give --checkpoint_dir");
  return fs::path(home) / ".local/share";
}

void require_same_labels(const StoredModel& model, const Flags& flags) {
  const Vocabulary& own = model.description.vocabulary;
  const std::string path = model.file.path().string();
  constexpr std::string_view alternative = "or add --drop_source_layers 1 to train a new output layer";
  if (flags.on("bytes_output_mode")) {
    require(own.is_of_bytes(),
            "{}: tensor layer_6/weights is for {} characters; leave out --bytes_output_mode, {}", path,
            own.blank(), alternative);
    return;
  }
  const std::string file = alphabet_file(flags);
  if (file.empty() || own.is_of_bytes()) return;
  const auto is_own = [&](const deepspeech::Labels& labels) {
    return deepspeech::alphabet_of(labels).spellings() == own.spellings();
  };
  require(std::ranges::any_of(deepspeech::readings_of(file), is_own),
          "{}: was trained on \"{}\", which is not the alphabet in {}; give that one, {}", path,
          own.listing(), file, alternative);
}

}  // namespace

fs::path checkpoint_folder(const Flags& flags, std::string_view own) {
  for (const std::string_view name : {own, std::string_view("checkpoint_dir")}) {
    std::string folder = flags.text(name);
    if (folder.empty()) continue;
    std::error_code absent;
    require(is_folder(folder) || !(fs::exists(folder, absent) || fs::exists(folder + ".index", absent)),
            "{}: is not a folder; give --{} the one that holds the checkpoints", folder, name);
    return folder;
  }
  return data_home() / "deepspeech/checkpoints";
}

std::optional<fs::path> find_start(const Flags& flags) {
  const std::string how = flags.text("load_train");
  if (how == "init") return std::nullopt;
  const fs::path folder = checkpoint_folder(flags, "load_checkpoint_dir");
  const std::optional<fs::path> found = find_model(folder, pick_of(how), true);
  require(found || pick_of(how) == Pick::best_or_last,
          "{}: has no {} checkpoint; give another folder, or leave out --load_train", folder.string(), how);
  require(found || flags.integer("drop_source_layers") == 0,
          "{}: has no checkpoint to drop layers from; give --load_checkpoint_dir a folder that has one",
          folder.string());
  if (!found) print_note(folder.string() + ": has no checkpoint, so the weights start at random");
  return found;
}

fs::path find_to_evaluate(const Flags& flags, const fs::path& folder) {
  const std::optional<fs::path> found = find_model(folder, pick_of(flags.text("load_evaluate")));
  if (!found)
    fail("{}: has no checkpoint for --load_evaluate {}; give a --checkpoint_dir that has one",
         folder.string(), flags.text("load_evaluate"));
  return *found;
}

std::string alphabet_file(const Flags& flags) {
  const std::string file = flags.text("alphabet_config_path");
  std::error_code absent;
  return !flags.on("bytes_output_mode") && (flags.given("alphabet_config_path") || fs::exists(file, absent))
             ? file
             : "";
}

Alphabet read_alphabet(const std::string& file) {
  const Alphabet alphabet = deepspeech::alphabet_of(deepspeech::readings_of(file).front());
  require(alphabet.blank() > 0, "{}: has no characters; write one on each line", file);
  return alphabet;
}

deepspeech::Settings with_flags(deepspeech::Settings settings, const Flags& flags) {
  const auto take = [&]<class Value>(std::string_view name, Value& value) {
    if (flags.given(name)) value = static_cast<Value>(flags.number(name));
  };
  take("n_hidden", settings.hidden);
  take("relu_clip", settings.relu_clip);
  take("audio_sample_rate", settings.sample_rate);
  take("feature_win_len", settings.window_ms);
  take("feature_win_step", settings.step_ms);
  if (flags.given("layer_norm")) settings.layer_norm = flags.on("layer_norm");
  const auto dropout = [&](std::string_view name) {
    return flags.number(flags.number(name) < 0 ? "dropout_rate" : name);
  };
  settings.dropout = {dropout("dropout_rate"), dropout("dropout_rate2"), dropout("dropout_rate3"),
                      dropout("dropout_rate6")};
  return settings;
}

StoredModel open_checkpoint(const fs::path& path, const Flags& flags, bool drops_output) {
  StoredModel model = load_model(
      path, drops_output ? ImportOptions{.new_vocabulary = true} : ImportOptions{alphabet_file(flags)});
  if (!drops_output) require_same_labels(model, flags);
  const std::optional<deepspeech::Settings> own = deepspeech::Settings::of(model.description.architecture);
  if (!own)
    fail("{}: is not a DeepSpeech network; use it with asr train --init, asr eval or asr decode",
         path.string());
  const deepspeech::Settings wanted = with_flags(*own, flags);
  require(wanted.hidden == own->hidden,
          "{}: tensor layer_1/weights is {} wide, but --n_hidden is {}; give --n_hidden {}, or another "
          "--checkpoint_dir",
          path.string(), own->hidden, wanted.hidden, own->hidden);
  require(wanted.layer_norm == own->layer_norm,
          "{}: has {} tensor layer_1/LayerNorm/gamma; give --{}layer_norm, or another --checkpoint_dir",
          path.string(), own->layer_norm ? "the" : "no", own->layer_norm ? "" : "no");
  const auto unstored = [](const deepspeech::Settings& s) {
    return std::tie(s.relu_clip, s.sample_rate, s.window_ms, s.step_ms);
  };
  if (unstored(wanted) != unstored(*own)) {
    print_note(fmt::format(
        "{}: the flags replace its --relu_clip={} --audio_sample_rate={} --feature_win_len={} "
        "--feature_win_step={}; "
        "other subcommands take these from a model file, or from the flags.txt beside a checkpoint",
        path.string(), own->relu_clip, own->sample_rate, own->window_ms, own->step_ms));
  }
  model.description.architecture = wanted.architecture("the flags");
  return model;
}

}  // namespace asr::app
