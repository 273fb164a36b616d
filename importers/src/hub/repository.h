#pragma once

#include <optional>
#include <span>

#include "asr/models/safetensors.h"
#include "hub/hub.h"
#include "hub/json.h"

namespace asr::hub {

/// Adds the tensors of a safetensors file, or of a .bin file that torch.save wrote, to `tensors`. They
/// replace any that have the same names.
void add_weights(const std::filesystem::path& path, StoredTensors& tensors);

/// The files of a model that transformers or NeMo saved, in a local folder or on the Hugging Face hub.
class Repository {
 public:
  /// `model` is a folder with a config.json, a file in such a folder, a folder with a .nemo file, or a hub
  /// name, and may end in
  /// ":LANGUAGE". Returns nothing if it is none of these.
  static std::optional<Repository> open(const std::filesystem::path& model, const DownloadObserver& progress);

  /// The folder or hub name as the user gave it, without the ":LANGUAGE" suffix.
  const std::string& name() const { return name_; }
  bool is_on_hub() const { return hub_.has_value(); }
  const std::string& language() const { return language_; }
  std::filesystem::path folder() const { return hub_ ? hub_->snapshot() : std::filesystem::path(name_); }

  /// The local path of one of the model's files, downloaded if necessary. Empty if there is no such file.
  std::optional<std::filesystem::path> find(const std::string& file, Absence absence = Absence::reported);
  /// Finds one of several files that hold the same thing. It takes the first that is already on this machine,
  /// and otherwise the first that the hub has.
  std::optional<std::filesystem::path> find_first(std::span<const std::string_view> files);
  /// The contents of one of the model's JSON files. The value is absent if there is no such file.
  JsonValue json(const std::string& file, Absence absence = Absence::reported);
  /// The names of the files in a subfolder that are already on this machine.
  std::vector<std::string> list_local(const std::string& subfolder) const;
  /// The names of the files that the hub has in a subfolder. Empty for a local model.
  std::vector<std::string> list_remote(const std::string& subfolder) const {
    return hub_ ? hub_->list(subfolder) : std::vector<std::string>();
  }
  std::vector<std::string> notes() const { return hub_ ? hub_->notes() : std::vector<std::string>(); }
  /// The name of the model's .nemo file. Empty if it has none, or has a config.json, which is preferred.
  const std::string& nemo_file();
  /// The tensors of model.safetensors or else of pytorch_model.bin, whole or in shards. Throws if there are
  /// none.
  StoredTensors weights();

 private:
  Repository(std::string name, std::string language, std::optional<HubModel> hub = {})
      : name_(std::move(name)), language_(std::move(language)), hub_(std::move(hub)) {}

  std::string choose_nemo_file();

  std::string name_;
  std::string language_;
  std::optional<HubModel> hub_;
  std::optional<std::string> nemo_file_;
};

}  // namespace asr::hub
