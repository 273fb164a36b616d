#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "asr/core/function_ref.h"

namespace asr {

/// An open file, pipe or device. A failure throws an Error that names the file, of kind `not_found` if the
/// file does not exist and of kind `io` otherwise.
class File {
 public:
  enum class Mode : std::uint8_t {
    read,        ///< Reads an existing file.
    create_new,  ///< Appends to a new file, and fails if the path exists.
    append,      ///< Appends to a file, which is created if it does not exist.
    overwrite,   ///< Empties an existing file and writes to it in place, or writes to a device.
  };

  File(std::filesystem::path path, Mode mode);
  /// Opens standard input. Closing the result leaves standard input open.
  static File standard_input();
  /// Copies the rest of a pipe into an unnamed, seekable temporary file. `check` is given the first bytes
  /// that arrive, and may throw to reject the input early.
  static File spool(File& pipe, FunctionRef<void(std::string_view)> check);
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  bool is_terminal() const;
  /// Returns false for a pipe or a terminal.
  bool is_seekable() const;
  /// Moves to the end of the file, and returns its size in bytes. Returns 0 if the file is not seekable.
  std::int64_t seek_to_end();

  /// Reads to the end of the file or pipe. Throws if there are more than `max_bytes` bytes.
  std::string read_all(std::size_t max_bytes);
  /// Fills `buffer` from a byte offset, and returns the number of bytes read. It never throws: the count is
  /// short at the end of the file, and after a failure, which sets `error`.
  std::size_t read_at(std::int64_t offset, std::span<char> buffer, std::error_code& error) const;
  /// Returns up to `max_bytes` bytes as soon as any arrive, an empty string at the end of the input, and
  /// nullopt if nothing arrives within the timeout.
  std::optional<std::string> read_available(std::size_t max_bytes, int timeout_ms);

  void write(std::string_view bytes);
  /// Cuts the file to a length of zero.
  void truncate();
  /// Waits until the written bytes are on the disk (fsync).
  void sync();

 private:
  friend struct FileAccess;  // Gives the code in src/os the operating system's handle.

  File(std::filesystem::path path, int handle) : path_(std::move(path)), handle_(handle) {}

  void for_each_block(FunctionRef<void(std::string_view)> take);

  std::filesystem::path path_;
  int handle_ = -1;
};

/// Reads a whole file. Throws if it has more than `max_bytes` bytes.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes = std::string::npos);

/// Returns a path that opens standard input, for code that accepts only paths.
std::string standard_input_path();

/// A file's device and inode numbers. Two paths name the same file if their identities are equal.
using FileIdentity = std::pair<std::uint64_t, std::uint64_t>;
/// Follows symbolic links. Returns nullopt if the file does not exist or cannot be examined.
std::optional<FileIdentity> file_identity(const std::filesystem::path& path);

/// Returns whether a file or folder exists. It is cheaper than std::filesystem::exists, and never throws.
bool path_exists(const std::string& path);
/// Returns whether the file or folder exists and this process has permission to read it.
bool is_readable(const std::filesystem::path& path);
/// Returns whether the file or folder exists and this process has permission to write to it.
bool is_writable(const std::filesystem::path& path);

/// Creates a folder and its missing parents. Does nothing if the folder exists.
void make_folder(const std::filesystem::path& path);
/// Also returns false if the path cannot be examined; opening the path then reports the reason.
bool is_folder(const std::filesystem::path& path);
/// Lists the files at any depth under a folder that are not hidden and that `wanted` accepts, sorted by
/// path. Symbolic links are followed.
std::vector<std::string> files_under(const std::filesystem::path& folder,
                                     FunctionRef<bool(const std::filesystem::path&)> wanted);
/// Waits until all files written to the folder's file system are on the disk. Returns false on a failure.
[[nodiscard]] bool sync_file_system(const std::filesystem::path& folder);

}  // namespace asr
