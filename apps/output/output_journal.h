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

  /// Returns whether the output `name` was made from `source`, which is any text that changes whenever the
  /// output would.
  bool has(const std::string& name, std::string_view source) const;
  void add(const std::string& name, std::string_view source);

 private:
  std::filesystem::path path_;
  // Maps the checksum of each output's name to the checksum of its source.
  std::map<std::string, std::string> sources_;
  std::optional<File> file_;
};

/// Returns text that changes when a file does: its absolute path, size and modification time. For a folder,
/// it covers each file directly inside.
std::string file_stamp(const std::filesystem::path& path);

}  // namespace asr::app
