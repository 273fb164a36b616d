#pragma once

#include <filesystem>
#include <optional>

#include "asr/importers/load_model.h"
#include "hub/repository.h"

namespace asr {

/// The place that a model is loaded from, as every importer sees it.
class Source {
 public:
  /// Resolves the path or hub name that the user gave. A run directory or a folder of DeepSpeech checkpoints
  /// resolves to the file of its best model. Throws for a folder that holds no model.
  Source(std::filesystem::path model, const ImportOptions& options);

  const std::filesystem::path& path() const { return path_; }
  /// The files of a model that transformers or NeMo saved, in a folder or on the hub. Null for any other
  /// source.
  hub::Repository* repository() { return repository_ ? &*repository_ : nullptr; }
  std::optional<HubOrigin> hub_origin() const;
  /// The bytes of the file at `path()`, which is mapped on the first call. Throws if it cannot be read.
  const MappedFile& contents();

 private:
  std::filesystem::path path_;
  std::optional<hub::Repository> repository_;
  std::optional<MappedFile> contents_;
};

}  // namespace asr
