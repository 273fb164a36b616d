#pragma once

#include <filesystem>
#include <string>

#include "asr/core/mapped_file.h"
#include "asr/importers/download.h"

namespace asr::hub {

/// asr's part of the folder that huggingface_hub keeps for other libraries' files.
std::filesystem::path assets_folder();

/// A small file that is published somewhere other than the hub, and never changes.
struct Asset {
  std::string url;
  std::string sha256;
  std::int64_t bytes;

  /// Where it is cached.
  std::filesystem::path path() const;
  /// Reads it from the cache, and downloads it first if it is absent or damaged there.
  MappedFile fetch(const DownloadObserver& observer) const;
};

}  // namespace asr::hub
