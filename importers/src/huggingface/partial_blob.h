#pragma once

#include <filesystem>

#include "asr/core/file.h"

namespace asr::huggingface {

/// A download under way, in a file that no other process writes to: on cluster file systems a lock does not
/// always keep them out. It starts from a copy of the longest one that an earlier download has left.
class PartialBlob {
 public:
  explicit PartialBlob(std::filesystem::path blob);
  PartialBlob(const PartialBlob&) = delete;
  PartialBlob& operator=(const PartialBlob&) = delete;
  /// Leaves what has come so far for the next download.
  ~PartialBlob();

  std::int64_t size() const { return size_; }
  void append(std::string_view bytes);
  void clear();
  /// Makes it the blob, if it has the checksum that is the blob's name.
  bool commit();

 private:
  std::vector<std::filesystem::path> all_partial_files() const;

  std::filesystem::path blob_;
  std::filesystem::path path_;
  File file_;
  std::int64_t size_ = 0;
};

}  // namespace asr::huggingface
