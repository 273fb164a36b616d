#include "hub/repository.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/core/shell.h"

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

void add_safetensors(const fs::path& path, StoredTensors& tensors) {
  for (auto& [name, tensor] : SafetensorsFile(path, map_model_file(path)).tensors())
    tensors[name] = std::move(tensor);
}

std::optional<Repository> Repository::open(const fs::path& model, const DownloadObserver& progress) {
  std::string_view name = model.native();
  const std::string language(is_present(model) ? "" : take_suffix(name, ':'));
  fs::path folder = name;
  if (const fs::path file = folder.filename();
      is_present(folder) && !is_folder(folder) &&
      (file == "config.json" || file == "model.safetensors" || file == "pytorch_model.bin"))
    folder = folder.has_parent_path() ? folder.parent_path() : ".";
  if (is_present(folder / "config.json")) return Repository(folder, language);
  if (is_present(folder) || !looks_like_hub_name(name)) return std::nullopt;

  HubModel remote(std::string(name), progress);
  // If the OWNER part is a local folder, this is probably a mistyped path, which must not be sent to the hub.
  if (!remote.is_cached() && is_folder(*folder.begin())) return std::nullopt;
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

StoredTensors Repository::weights() {
  StoredTensors tensors;
  if (const std::optional<fs::path> whole = find(
          "model.safetensors",
          is_present(folder() / "model.safetensors.index.json") ? Absence::presumed : Absence::reported)) {
    add_safetensors(*whole, tensors);
    return tensors;
  }
  std::set<std::string> shards;
  for (const JsonValue& entry : json("model.safetensors.index.json")["weight_map"].items())
    shards.insert(entry.text());
  for (const std::string& shard : shards) {
    const std::optional<fs::path> path = find(shard);
    if (!path)
      fail(ErrorKind::not_found, "{}: has no {}, which its index lists; copy the model again", name_, shard);
    add_safetensors(*path, tensors);
  }
  if (!shards.empty()) return tensors;

  require(!has("pytorch_model.bin") && !has("pytorch_model.bin.index.json"), ErrorKind::unsupported,
          "{}: has only pickled weights, which can run code when they are read; {} them once with "
          "transformers, and give the new folder: python -c 'import sys, transformers as t; m, r, out = "
          "sys.argv[1:]; "
          "c = t.AutoConfig.from_pretrained(m, revision=r); head = \"CTC\" in str(c.architectures); "
          "(t.AutoModelForCTC if head else t.AutoModel).from_pretrained(m, revision=r).save_pretrained(out); "
          "(t.Wav2Vec2Processor if head else "
          "t.AutoFeatureExtractor).from_pretrained(m, revision=r).save_pretrained(out)' {} {} converted",
          name_,
          hub_ ? "if a later commit or a pull request has safetensors, add @COMMIT or @refs/pr/N to the "
                 "name. Or convert"
               : "convert",
          shell_quoted(hub_ ? name_.substr(0, name_.find('@')) : name_),
          hub_ ? hub_->snapshot().filename().string() : "main");
  fail(ErrorKind::not_found, "{}: has no model.safetensors; {}", name_,
       hub_ ? "check the name, and that HF_HUB_OFFLINE is not set" : "copy it there");
}

}  // namespace hub
}  // namespace asr
