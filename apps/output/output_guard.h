#pragma once

#include <filesystem>
#include <vector>

#include "asr/core/file.h"
#include "asr/data/manifest.h"
#include "options/command_line.h"

namespace asr::app {

/// Decides whether a command may write a file. An input is never overwritten, and any other non-empty file
/// only with --force. Every command checks its outputs with an OutputGuard before it starts its work.
class OutputGuard {
 public:
  explicit OutputGuard(bool force) : force_(force) {}

  /// Defines the --force option.
  static void define(Options& options, bool& force);
  bool is_forced() const { return force_; }

  /// Protects an input file, or the files directly inside an input folder. An empty path is ignored.
  void add_input(const std::filesystem::path& path);
  /// Protects a manifest's files and all of its recordings. The manifest must outlive the guard.
  void add_inputs(const Manifest& manifest) { manifests_.push_back(&manifest); }

  /// Says what an existing output file is: possibly the user's work, which only --force may overwrite, or a
  /// file that this program generated and can regenerate.
  enum class Existing : std::uint8_t { user_file, regenerated };
  /// Creates the output file's folder, and throws unless the file may be written and is writable.
  void check(const std::filesystem::path& output, Existing existing = Existing::user_file) const;

 private:
  bool is_input(const std::filesystem::path& path) const;

  bool force_;
  std::vector<std::filesystem::path> inputs_;
  std::vector<const Manifest*> manifests_;
  // The identity of each input file, sorted. It is computed only once an output turns out to exist.
  mutable std::vector<FileIdentity> identities_;
};

}  // namespace asr::app
