#pragma once

#include <optional>

#include "huggingface/hub.h"
#include "huggingface/json.h"
#include "huggingface/safetensors.h"

namespace asr::huggingface {

/// A model's files as transformers lays them out, in a folder or on the hub.
class Repository {
 public:
  /// Nothing if `model` names neither. It may end in ":LANGUAGE", and may be a file in such a folder.
  static std::optional<Repository> open(const std::filesystem::path& model, const DownloadObserver& progress);

  /// As the user gave it, without the language.
  const std::string& name() const { return name_; }
  bool is_on_hub() const { return hub_.has_value(); }
  const std::string& language() const { return language_; }
  std::filesystem::path folder() const { return hub_ ? hub_->snapshot() : std::filesystem::path(name_); }

  /// Nothing, or an absent value, if there is no such file.
  std::optional<std::filesystem::path> find(const std::string& file, Absence absence = Absence::reported);
  JsonValue json(const std::string& file, Absence absence = Absence::reported);
  /// The names of the files in one of its folders: those that are on this machine, and those on the hub.
  std::vector<std::string> list_local(const std::string& subfolder) const;
  std::vector<std::string> list_remote(const std::string& subfolder) const {
    return hub_ ? hub_->list(subfolder) : std::vector<std::string>();
  }
  std::vector<std::string> notes() const { return hub_ ? hub_->notes() : std::vector<std::string>(); }
  /// Throws if they are missing, or only pickled.
  StoredTensors weights();

 private:
  Repository(std::string name, std::string language, std::optional<HubModel> hub = {})
      : name_(std::move(name)), language_(std::move(language)), hub_(std::move(hub)) {}

  bool has(const std::string& file) { return hub_ ? hub_->has(file) : find(file).has_value(); }

  std::string name_;
  std::string language_;
  std::optional<HubModel> hub_;
};

}  // namespace asr::huggingface
