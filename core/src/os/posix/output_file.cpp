#include "asr/core/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <optional>
#include <random>

#include "asr/core/check.h"
#include "os/posix/file_access.h"

namespace asr {
namespace {

constexpr std::string_view temporary_prefix = ".asr-";
constexpr std::string_view temporary_suffix = ".partial";

// Returns the file's status, or nullopt if the file does not exist.
std::optional<struct stat> status_of(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) return status;
  if (errno != ENOENT) fail_from_errno(path, "create");
  return std::nullopt;
}

// Follows symbolic links to the final path, which need not exist yet.
std::filesystem::path link_target(std::filesystem::path path) {
  for (std::error_code absent; std::filesystem::is_symlink(path, absent);)
    path = path.parent_path() / std::filesystem::read_symlink(path);
  return std::filesystem::absolute(path);
}

// A temporary file in the same folder as `target`. Where the file system allows (O_TMPFILE), it has no name
// until it is complete, so that a killed process leaves nothing behind.
class TemporaryFile {
 public:
  TemporaryFile(const std::filesystem::path& shown, std::filesystem::path target)
      : target_(std::move(target)), file_(FileAccess::adopt(shown, create(shown))) {}
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { unlink(name_.c_str()); }

  File& file() { return file_; }

  void rename_to_target() {
    const std::string link = fmt::format("/proc/self/fd/{}", FileAccess::descriptor(file_));
    if ((!is_named_ && linkat(AT_FDCWD, link.c_str(), AT_FDCWD, name_.c_str(), AT_SYMLINK_FOLLOW) != 0) ||
        std::rename(name_.c_str(), target_.c_str()) != 0)
      fail_from_errno(file_.path(), "replace");
  }

 private:
  int create(const std::filesystem::path& shown) {
    constexpr int flags = O_WRONLY | O_CLOEXEC;
    int descriptor =
        is_folder("/proc/self/fd") ? open(name_.parent_path().c_str(), flags | O_TMPFILE, 0666) : -1;
    is_named_ = descriptor < 0;
    if (is_named_) descriptor = open(name_.c_str(), flags | O_CREAT | O_EXCL, 0666);
    if (descriptor < 0) fail_from_errno(shown, "create");
    return descriptor;
  }

  std::filesystem::path target_;
  std::filesystem::path name_ = target_.parent_path() / unique_temporary_name();
  bool is_named_ = false;
  File file_;
};

// Copies a file's owner and permissions, and ignores failures: only root can change an owner, and some file
// systems have no permissions.
void copy_permissions(const struct stat& from, const File& to) {
  if (fchown(FileAccess::descriptor(to), from.st_uid, from.st_gid) != 0)
    std::ignore = fchown(FileAccess::descriptor(to), static_cast<uid_t>(-1), from.st_gid);
  fchmod(FileAccess::descriptor(to), from.st_mode & ACCESSPERMS);
}

}  // namespace

void replace_file_with(const std::filesystem::path& path, FunctionRef<void(File&)> write,
                       Durability durability) {
  if (is_standard_output(path)) {
    File output = FileAccess::adopt("standard output", dup(STDOUT_FILENO));
    write(output);
    return;
  }
  const std::optional<struct stat> old = status_of(path);
  if (old && !S_ISREG(old->st_mode)) {
    File device(path, File::Mode::overwrite);
    write(device);
    return;
  }
  const std::filesystem::path target = link_target(path);
  TemporaryFile temporary(path, target);
  if (old) copy_permissions(*old, temporary.file());
  write(temporary.file());
  if (old || durability == Durability::synced) temporary.file().sync();
  temporary.rename_to_target();
  if (durability == Durability::synced)
    FileAccess::open_with(target.parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

void replace_file(const std::filesystem::path& path, std::span<const std::string_view> parts) {
  replace_file_with(path, [&](File& file) {
    for (const std::string_view part : parts) file.write(part);
  });
}

void replace_file(const std::filesystem::path& path, std::string_view contents, Durability durability) {
  replace_file_with(path, [&](File& file) { file.write(contents); }, durability);
}

void require_replaceable(const std::filesystem::path& path) {
  if (is_standard_output(path)) return;
  const std::optional<struct stat> old = status_of(path);
  require(!old || !S_ISDIR(old->st_mode), "{}: is a folder; name a file to write", path.string());
  if (old && !S_ISREG(old->st_mode)) return;
  require(!old || (old->st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) != 0, ErrorKind::io,
          "{}: is read-only; make it writable, or write another file", path.string());
  const TemporaryFile trial(path, link_target(path));
}

bool is_standard_output(const std::filesystem::path& path) {
  struct stat named{};
  struct stat output{};
  return path == "-" || (stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
                         named.st_dev == output.st_dev && named.st_ino == output.st_ino);
}

std::string unique_temporary_name() {
  std::random_device random;
  return fmt::format("{}{:08x}{:08x}{}", temporary_prefix, random(), random(), temporary_suffix);
}

void remove_temporary_files(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string name = file.filename().string();
    if (name.starts_with(temporary_prefix) && name.ends_with(temporary_suffix))
      std::filesystem::remove(file, ignored);
  }
}

}  // namespace asr
