#include "hub/repository.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/core/shell.h"
#include "asr/importers/pinned_files.h"
#include "pytorch/state_dict.h"

namespace asr {
namespace {

namespace fs = std::filesystem;

// Whether `name` is safe to use as one component of a path or a URL.
bool is_plain_name(std::string_view name) {
  return !name.empty() && !name.starts_with('.') && std::ranges::all_of(name, [](unsigned char letter) {
    return letter < 0x80 && (std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.');
  });
}

// If a plain name follows the last `mark`, removes both from `name` and returns the plain name.
std::string_view take_suffix(std::string_view& name, char mark) {
  const std::size_t at = name.rfind(mark);
  if (at == std::string_view::npos || !is_plain_name(name.substr(at + 1))) return {};
  return std::exchange(name, name.substr(0, at)).substr(at + 1);
}

bool is_present(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(fs::symlink_status(path, unreadable));
}

std::vector<std::string> nemo_files_among(std::vector<std::string> names) {
  // macOS leaves a hidden file of attributes, ._NAME, beside each file that it copies.
  std::erase_if(names,
                [](const std::string& name) { return !name.ends_with(".nemo") || name.starts_with('.'); });
  return names;
}

// The files that can hold a model's weights, in order of preference. An index lists the shards of the file
// that precedes it.
constexpr std::array<std::string_view, 4> weight_files{"model.safetensors", "model.safetensors.index.json",
                                                       "pytorch_model.bin", "pytorch_model.bin.index.json"};

}  // namespace

bool looks_like_hub_name(std::string_view name) {
  take_suffix(name, ':');
  if (const std::size_t at = name.find('@'); at != std::string_view::npos) {
    std::string_view revision = name.substr(at + 1);
    while (!take_suffix(revision, '/').empty()) {
    }
    if (!is_plain_name(revision)) return false;
    name = name.substr(0, at);
  }
  const std::string_view model = take_suffix(name, '/');
  constexpr std::array file_endings{".safetensors", ".pb",   ".pbmm", ".tflite", ".index", ".bin",
                                    ".pt",          ".pth",  ".ckpt", ".onnx",   ".nemo",  ".gguf",
                                    ".json",        ".toml", ".zip",  ".gz",     ".tar"};
  constexpr std::array usual_folders{
      "build", "checkpoint",  "checkpoints",  "ckpt",       "ckpts",   "data",    "exp",
      "exps",  "experiments", "export",       "exports",    "logs",    "model",   "models",
      "out",   "output",      "outputs",      "pretrained", "result",  "results", "run",
      "runs",  "saved",       "saved_models", "tmp",        "weights", "work"};
  return !model.empty() && is_plain_name(name) && std::ranges::count(usual_folders, name) == 0 &&
         std::ranges::none_of(file_endings, [&](std::string_view ending) { return model.ends_with(ending); });
}

namespace hub {

void add_weights(const fs::path& path, StoredTensors& tensors) {
  const MappedFile file = map_model_file(path);
  for (auto& [name, tensor] : path.extension() == ".bin" ? pytorch::read_state_dict(path.string(), file)
                                                         : SafetensorsFile(path, file).tensors())
    tensors[name] = std::move(tensor);
}

std::optional<Repository> Repository::open(const fs::path& model, const DownloadObserver& progress) {
  std::string_view name = model.native();
  const std::string language(is_present(model) ? "" : take_suffix(name, ':'));
  fs::path folder = name;
  if (const fs::path file = folder.filename();
      is_present(folder) && !is_folder(folder) &&
      (file == "config.json" || std::ranges::count(weight_files, file.native()) > 0))
    folder = folder.has_parent_path() ? folder.parent_path() : ".";
  if (Repository local(folder, language); is_present(folder / "config.json") || !local.nemo_file().empty())
    return local;
  if (is_present(folder) || !looks_like_hub_name(name)) return std::nullopt;

  HubModel remote(std::string(name), progress);
  // If the OWNER part is a local folder, this is probably a mistyped path, which must not be sent to the hub.
  if (!remote.is_cached() && find_default_model(name) == nullptr && is_folder(*folder.begin()))
    return std::nullopt;
  return Repository(std::string(name), language, std::move(remote));
}

std::optional<fs::path> Repository::find(const std::string& file, Absence absence) {
  const fs::path path(file);
  require(std::ranges::all_of(path, [](const fs::path& part) { return is_plain_name(part.native()); }) &&
              !file.empty(),
          "{}: cannot have a file named \"{}\"; copy the model again", name_, file);
  if (hub_) return hub_->fetch(file, absence);
  return is_present(folder() / file) ? std::optional(folder() / file) : std::nullopt;
}

std::vector<std::string> Repository::list_local(const std::string& subfolder) const {
  std::vector<std::string> names;
  std::error_code absent;
  for (const fs::path& entry : fs::directory_iterator(folder() / subfolder, absent))
    names.push_back(entry.filename());
  std::ranges::sort(names);
  return names;
}

JsonValue Repository::json(const std::string& file, Absence absence) {
  const std::optional<fs::path> path = find(file, absence);
  return path ? JsonValue::read(*path) : JsonValue();
}

std::optional<fs::path> Repository::find_first(std::span<const std::string_view> files) {
  const bool has_one =
      std::ranges::any_of(files, [&](std::string_view file) { return is_present(folder() / file); });
  for (const std::string_view file : files) {
    if (has_one && !is_present(folder() / file)) continue;
    if (std::optional<fs::path> path = find(std::string(file))) return path;
  }
  return std::nullopt;
}

const std::string& Repository::nemo_file() {
  if (!nemo_file_) nemo_file_ = choose_nemo_file();
  return *nemo_file_;
}

std::string Repository::choose_nemo_file() {
  if (is_present(folder() / "config.json")) return {};
  std::vector<std::string> names = nemo_files_among(list_local(""));
  if (names.empty() && hub_ && !find("config.json")) names = nemo_files_among(list_remote(""));
  if (names.size() <= 1) return names.empty() ? "" : names.front();
  // NVIDIA names the file after the model.
  std::string usual = fs::path(name_.substr(0, name_.find('@'))).filename().string() + ".nemo";
  require(hub_ && std::ranges::count(names, usual) > 0,
          "{}: has several models: {}; {} one of them, and give its path", name_,
          fmt::format("{}", fmt::join(names, ", ")), hub_ ? "download" : "choose");
  return usual;
}

StoredTensors Repository::weights() {
  const std::optional<fs::path> first = find_first(weight_files);
  if (!first) {
    fail(ErrorKind::not_found, "{}: has no model.safetensors or pytorch_model.bin; {}", name_,
         hub_ ? "check the name, and that HF_HUB_OFFLINE is not set" : "copy one there");
  }
  StoredTensors tensors;
  if (first->extension() != ".json") {
    add_weights(*first, tensors);
    return tensors;
  }
  std::set<std::string> shards;
  for (const JsonValue& entry : JsonValue::read(*first)["weight_map"].items()) shards.insert(entry.text());
  require(!shards.empty(), "{}: lists no shards; copy the model again", first->string());
  for (const std::string& shard : shards) {
    const std::optional<fs::path> path = find(shard);
    if (!path)
      fail(ErrorKind::not_found, "{}: has no {}, which its index lists; copy the model again", name_, shard);
    add_weights(*path, tensors);
  }
  return tensors;
}

}  // namespace hub
}  // namespace asr
