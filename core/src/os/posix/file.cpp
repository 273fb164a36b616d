#include "asr/core/file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "asr/core/check.h"
#include "asr/core/gzip_file.h"
#include "asr/core/limits.h"
#include "asr/core/units.h"
#include "os/posix/file_access.h"

namespace asr {
namespace {

std::string hint_for_errno(int error, bool writing) {
  if (error == ENOSPC) return "the disk is full, so free some space on it";
  if (error == EDQUOT) return "free some space within your quota";
  if (error == EFBIG) return "raise the limit on file sizes (ulimit -f), or use another file system";
  if (error == ENAMETOOLONG) return "use a shorter name";
  if (writing && (error == EROFS || error == EACCES || error == EPERM))
    return "the folder is read-only, so make it writable or choose another";
  return "";
}

Error file_error(const std::filesystem::path& path, std::string_view action, int error, bool writing) {
  return {error == ENOENT ? ErrorKind::not_found : ErrorKind::io,
          fmt::format("{}: cannot {}: {}", path.string(), action, std::generic_category().message(error)),
          hint_for_errno(error, writing)};
}

int open_flags(File::Mode mode) {
  switch (mode) {
    case File::Mode::read: return O_RDONLY;
    case File::Mode::create_new: return O_WRONLY | O_CREAT | O_EXCL | O_APPEND;
    case File::Mode::append: return O_WRONLY | O_CREAT | O_APPEND;
    case File::Mode::overwrite: return O_WRONLY | O_TRUNC;
  }
  return O_RDONLY;
}

}  // namespace

void fail_from_errno(const std::filesystem::path& path, std::string_view action) {
  const int error = errno;
  throw file_error(path, action, error, action == "create" || action == "replace");
}

File FileAccess::open_with(std::filesystem::path path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_from_errno(path, (flags & O_CREAT) != 0 ? "create" : "open");
  return adopt(std::move(path), descriptor);
}

File::File(std::filesystem::path path, Mode mode)
    : File(FileAccess::open_with(std::move(path), open_flags(mode))) {}

File File::standard_input() {
  File input("standard input", -1);
  input.handle_ = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  if (input.handle_ < 0) fail_from_errno(input.path_, "read");
  return input;
}

File File::spool(File& pipe, FunctionRef<void(std::string_view)> check) {
  std::error_code unusable;
  File copy(std::filesystem::temp_directory_path(unusable), -1);
  if (unusable) copy.path_ = "/tmp";
  std::string name = copy.path_ / "asr-XXXXXX";
  copy.handle_ = mkostemp(name.data(), O_CLOEXEC);
  const int error = errno;
  require(copy.handle_ >= 0, ErrorKind::io,
          "{}: cannot hold a copy of {} ({}); set TMPDIR to a writable folder", copy.path_.string(),
          pipe.path_.string(), std::generic_category().message(error));
  unlink(name.c_str());
  std::size_t bytes = 0;
  pipe.for_each_block([&](std::string_view block) {
    require(bytes < limits::pipe_bytes, for_setting("stream"),
            "{}: is over the limit of {} for a pipe; save it as a file, or use streaming",
            pipe.path_.string(), format_bytes(limits::pipe_bytes));
    if (bytes == 0) check(block);
    copy.write(block);
    bytes += block.size();
  });
  return copy;
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), handle_(std::exchange(other.handle_, -1)) {}

File::~File() {
  if (handle_ >= 0) close(handle_);
}

bool File::is_terminal() const { return isatty(handle_) != 0; }

bool File::is_seekable() const { return lseek(handle_, 0, SEEK_CUR) >= 0; }

// The following methods are not const, because they change the open file.
// NOLINTBEGIN(readability-make-member-function-const)

std::int64_t File::seek_to_end() { return std::max<std::int64_t>(lseek(handle_, 0, SEEK_END), 0); }

void File::for_each_block(FunctionRef<void(std::string_view)> take) {
  std::array<char, 65536> buffer{};
  while (true) {
    const ssize_t count = read(handle_, buffer.data(), buffer.size());
    if (count == 0) return;
    if (count > 0) take({buffer.data(), static_cast<std::size_t>(count)});
    if (count < 0 && errno != EINTR) fail_from_errno(path_, "read");
  }
}

std::size_t File::read_at(std::int64_t offset, std::span<char> buffer, std::error_code& error) const {
  std::size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t count =
        pread(handle_, &buffer[done], buffer.size() - done, offset + static_cast<off_t>(done));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) error.assign(errno, std::generic_category());
    if (count <= 0) break;
    done += count;
  }
  return done;
}

std::optional<std::string> File::read_available(std::size_t max_bytes, int timeout_ms) {
  if (pollfd waiting{handle_, POLLIN, 0}; poll(&waiting, 1, timeout_ms) <= 0) return std::nullopt;
  std::string bytes(max_bytes, '\0');
  const ssize_t count = read(handle_, bytes.data(), bytes.size());
  if (count >= 0) return bytes.substr(0, count);
  const int error = errno;
  require(error == EINTR || error == EAGAIN, ErrorKind::io, "{}: cannot be read: {}", path_.string(),
          std::generic_category().message(error));
  return std::nullopt;
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(handle_, bytes.data(), bytes.size());
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR) fail_from_errno(path_, "write");
  }
}

void File::truncate() {
  if (ftruncate(handle_, 0) != 0) fail_from_errno(path_, "write");
}

void File::sync() {
  // Some network file systems cannot sync a folder, and report that with EINVAL.
  if (fsync(handle_) != 0 && errno != EINVAL) fail_from_errno(path_, "write");
}

// NOLINTEND(readability-make-member-function-const)

GzipFile open_gzip(const File& file, const char* mode) {
  return {gzdopen(dup(FileAccess::descriptor(file)), mode), gzclose};
}

std::string standard_input_path() { return "/dev/stdin"; }

std::optional<FileIdentity> file_identity(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileIdentity(status.st_dev, status.st_ino);
}

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_readable(const std::filesystem::path& path) { return access(path.c_str(), R_OK) == 0; }

bool is_writable(const std::filesystem::path& path) { return access(path.c_str(), W_OK) == 0; }

void make_folder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw file_error(path, "make this folder", error.value(), true);
}

bool sync_file_system(const std::filesystem::path& folder) {
  return syncfs(FileAccess::descriptor(FileAccess::open_with(folder, O_RDONLY | O_DIRECTORY))) == 0;
}

}  // namespace asr
