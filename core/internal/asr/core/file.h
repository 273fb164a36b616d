#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "asr/core/function_ref.h"

namespace asr {

/// An open file. Every failure is an Error that names it.
class File {
 public:
  /// `flags` as for open(2).
  File(std::filesystem::path path, int flags);
  /// A seekable file with no name, positioned at its end.
  static File in_memory(std::string_view contents);
  /// The same, of all that is left in a pipe; on disk, if a temporary file can be made.
  static File spool(File& pipe);
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  /// To the end; works on pipes too. Throws past `most` bytes.
  std::string read_all(std::size_t most);
  void write(std::string_view bytes);
  void sync();

 private:
  File() = default;

  void for_each_block(FunctionRef<void(std::string_view)> take);

  std::filesystem::path path_;
  int descriptor_ = -1;
};

std::string read_file(const std::filesystem::path& path, std::size_t most = std::string::npos);

/// Writes `parts` aside, syncs, then renames: after a crash `path` is the old file or the new one, whole.
void replace_file(const std::filesystem::path& path, std::span<const std::string_view> parts);
void replace_file(const std::filesystem::path& path, std::string_view contents);
void replace_file_with(const std::filesystem::path& path, FunctionRef<void(File&)> write);

/// With its parents, unless it is there.
void make_folder(const std::filesystem::path& path);
/// False too if the path cannot be looked at, which opening it will then explain.
bool is_folder(const std::filesystem::path& path);
/// Those at any depth that are `wanted` and not hidden, in order. Links are followed.
std::vector<std::string> files_under(const std::filesystem::path& folder,
                                     FunctionRef<bool(const std::filesystem::path&)> wanted);

/// A file's bytes, mapped copy-on-write for as long as `data` has an owner.
struct MappedFile {
  std::shared_ptr<char> data;
  std::size_t size = 0;

  std::string_view bytes() const { return {data.get(), size}; }
};
MappedFile map_file(const std::filesystem::path& path);

}  // namespace asr
