#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "asr/core/function_ref.h"

namespace asr {

/// An open file. Every failure is an Error that names it.
class File {
 public:
  struct Descriptor {
    int number;
  };

  /// Takes an open descriptor over. The path is for messages.
  File(std::filesystem::path path, Descriptor open) : path_(std::move(path)), descriptor_(open.number) {}
  /// `flags` as for open(2).
  File(std::filesystem::path path, int flags);
  /// A seekable file with no name, positioned at its end.
  static File in_memory(std::string_view contents);
  /// The same in the temporary folder, of all that is left in a pipe. `check` sees the first bytes to come,
  /// and may throw.
  static File spool(File& pipe, FunctionRef<void(std::string_view)> check);
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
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

/// "PATH: cannot ACTION: ", the system's reason, and a cure if one is known.
[[noreturn]] void fail_from_errno(const std::filesystem::path& path, std::string_view action);

/// With its parents, unless it is there.
void make_folder(const std::filesystem::path& path);
/// False too if the path cannot be looked at, which opening it will then explain.
bool is_folder(const std::filesystem::path& path);
/// Those at any depth that are `wanted` and not hidden, in order. Links are followed.
std::vector<std::string> files_under(const std::filesystem::path& folder,
                                     FunctionRef<bool(const std::filesystem::path&)> wanted);

}  // namespace asr
