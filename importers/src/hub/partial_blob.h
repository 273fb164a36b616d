#pragma once

#include <filesystem>

#include "asr/core/file.h"

namespace asr::hub {

/// A download in progress. Each process writes to a file of its own, because locks are unreliable on cluster
/// file systems. To resume, it starts from a copy of the longest partial file that an earlier download left.
class PartialBlob {
 public:
  explicit PartialBlob(std::filesystem::path blob);
  PartialBlob(const PartialBlob&) = delete;
  PartialBlob& operator=(const PartialBlob&) = delete;
  /// Keeps an unfinished file in the cache, so that the next download can resume from it.
  ~PartialBlob();

  std::int64_t size() const { return size_; }
  void append(std::string_view bytes);
  void clear();
  /// Renames the file to the blob's path. Returns false if its digest differs from the blob's name.
  bool commit();

 private:
  std::vector<std::filesystem::path> all_partial_files() const;

  std::filesystem::path blob_;
  std::filesystem::path path_;
  File file_;
  std::int64_t size_ = 0;
};

}  // namespace asr::hub
