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
  static std::optional<Repository> open(const std::filesystem::path& model, const DownloadProgress& progress);

  /// As the user gave it, without the language.
  const std::string& name() const { return name_; }
  const std::string& language() const { return language_; }
  std::filesystem::path folder() const { return hub_ ? hub_->snapshot() : std::filesystem::path(name_); }

  /// Nothing, or an absent value, if there is no such file.
  std::optional<std::filesystem::path> find(const std::string& file);
  JsonValue json(const std::string& file);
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
