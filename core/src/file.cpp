#include "asr/core/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>
#include <system_error>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "asr/core/units.h"

namespace asr {
namespace {

std::string_view cure_for(int error, bool writing) {
  if (error == ENOSPC) return "; the disk is full, so free some space on it";
  if (error == EDQUOT) return "; free some space within your quota";
  if (error == EFBIG) return "; raise the limit on file sizes (ulimit -f), or use another file system";
  if (error == ENAMETOOLONG) return "; use a shorter name";
  if (writing && (error == EROFS || error == EACCES || error == EPERM))
    return "; the folder is read-only, so make it writable or choose another";
  return "";
}

}  // namespace

void fail_from_errno(const std::filesystem::path& path, std::string_view action) {
  const int error = errno;
  fail("{}: cannot {}: {}{}", path.string(), action, std::generic_category().message(error),
       cure_for(error, action == "create" || action == "replace"));
}

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_from_errno(path_, (flags & O_CREAT) != 0 ? "create" : "open");
}

File File::in_memory(std::string_view contents) {
  File file;
  file.path_ = "a file in memory";
  file.descriptor_ = memfd_create("asr", MFD_CLOEXEC);
  if (file.descriptor_ < 0) fail_from_errno(file.path_, "create");
  file.write(contents);
  return file;
}

File File::spool(File& pipe, FunctionRef<void(std::string_view)> check) {
  std::error_code unusable;
  File copy;
  copy.path_ = std::filesystem::temp_directory_path(unusable);
  if (unusable) copy.path_ = "/tmp";
  std::string name = copy.path_ / "asr-XXXXXX";
  copy.descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  require(copy.descriptor_ >= 0, "{}: cannot hold a copy of {} ({}); set TMPDIR to a writable folder",
          copy.path_.string(), pipe.path_.string(), std::generic_category().message(errno));
  unlink(name.c_str());
  std::size_t bytes = 0;
  pipe.for_each_block([&](std::string_view block) {
    require(bytes < limits::pipe_bytes,
            "{}: is over the limit of {} for a pipe; save it as a file, or use --stream", pipe.path_.string(),
            format_bytes(limits::pipe_bytes));
    if (bytes == 0) check(block);
    copy.write(block);
    bytes += block.size();
  });
  return copy;
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::string File::read_all(std::size_t most) {
  std::string contents;
  for_each_block([&](std::string_view block) {
    if (block.size() > most - contents.size())
      fail("{}: is over the limit of {} for such a file; is it the right one?", path_.string(),
           format_bytes(most));
    contents += block;
  });
  return contents;
}

void File::for_each_block(FunctionRef<void(std::string_view)> take) {
  std::array<char, 65536> buffer{};
  while (true) {
    const ssize_t count = read(descriptor_, buffer.data(), buffer.size());
    if (count == 0) return;
    if (count > 0) take({buffer.data(), static_cast<std::size_t>(count)});
    if (count < 0 && errno != EINTR) fail_from_errno(path_, "read");
  }
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR) fail_from_errno(path_, "write");
  }
}

void File::sync() {
  // Some network file systems cannot sync a folder, and say so with EINVAL.
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail_from_errno(path_, "write");
}

std::string read_file(const std::filesystem::path& path, std::size_t most) {
  return File(path, O_RDONLY).read_all(most);
}

void make_folder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  require(!error, "{}: cannot make this folder: {}{}", path.string(), error.message(),
          cure_for(error.value(), true));
}

bool is_folder(const std::filesystem::path& path) {
  std::error_code unknown;
  return std::filesystem::is_directory(path, unknown);
}

std::vector<std::string> files_under(const std::filesystem::path& folder,
                                     FunctionRef<bool(const std::filesystem::path&)> wanted) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  try {
    std::set<fs::path> visited{fs::canonical(folder)};  // links can form a circle
    fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
    for (; entry != fs::recursive_directory_iterator(); ++entry) {
      if (std::error_code broken_link; entry->is_directory(broken_link)) {
        // Only root may open the one at the top of a disk.
        const bool closed = entry->path().filename() == "lost+found";
        if (closed || !visited.insert(fs::canonical(*entry)).second) entry.disable_recursion_pending();
      } else if (!entry->path().filename().string().starts_with('.') && wanted(*entry)) {
        files.push_back(entry->path().string());
      }
    }
  } catch (const fs::filesystem_error& error) {
    fail("{}: cannot list all that is in this folder: {}", folder.string(), error.code().message());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace asr
