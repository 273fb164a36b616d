#pragma once

#include <filesystem>
#include <vector>

#include "asr/data/manifest.h"
#include "options/command_line.h"

namespace asr::app {

/// Decides whether a command may write a file: never over one of its inputs, and over any other file that has
/// contents only with --force. Every command checks its outputs with one before it starts its work.
class OutputGuard {
 public:
  explicit OutputGuard(bool force) : force_(force) {}

  /// Defines --force.
  static void define(Options& options, bool& force);
  bool is_forced() const { return force_; }

  /// A file, or a folder for the files directly in it. An empty path is ignored.
  void add_input(const std::filesystem::path& path);
  /// Its own files and its recordings. It must outlive the guard.
  void add_inputs(const Manifest& manifest) { manifests_.push_back(&manifest); }

  /// Whether an existing file is known to be ours, and made anew as easily.
  enum class Existing : std::uint8_t { someones_work, regenerated };
  /// Makes the file's folder, and throws unless the file may and can be written.
  void check(const std::filesystem::path& output, Existing existing = Existing::someones_work) const;

 private:
  bool is_input(const std::filesystem::path& path) const;

  bool force_;
  std::vector<std::filesystem::path> inputs_;
  std::vector<const Manifest*> manifests_;
  // The device and inode of each input, found when an output first proves to exist.
  mutable std::vector<std::pair<std::uint64_t, std::uint64_t>> identities_;
};

}  // namespace asr::app
