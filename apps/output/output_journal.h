#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "asr/core/file.h"

namespace asr::app {

/// A hidden file in an output folder, which records what each output was made from. The same command can then
/// be run again, after an interruption, and leave its finished files alone.
class OutputJournal {
 public:
  explicit OutputJournal(const std::filesystem::path& folder);

  /// `source` is any text that changes when the output would.
  bool has(const std::string& name, std::string_view source) const;
  void add(const std::string& name, std::string_view source);

 private:
  std::filesystem::path path_;
  std::map<std::string, std::string> sources_;  // checksums of names and of their sources
  std::optional<File> file_;
};

/// The absolute path, size and time of change of a file, or of each file in a folder.
std::string file_stamp(const std::filesystem::path& path);

}  // namespace asr::app
