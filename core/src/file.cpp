#include "asr/core/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <set>
#include <system_error>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/units.h"

namespace asr {
namespace {

std::string_view cure_for(int error, bool writing) {
  if (error == ENOSPC) return "; the disk is full, so free some space on it";
  if (error == EDQUOT) return "; free some space within your quota";
  if (error == EFBIG) return "; raise the limit on file sizes (ulimit -f), or use another file system";
  if (writing && (error == EROFS || error == EACCES || error == EPERM))
    return "; the folder is read-only, so make it writable or choose another";
  return "";
}

[[noreturn]] void fail_from_errno(const std::filesystem::path& path, std::string_view action) {
  const int error = errno;
  fail("{}: cannot {}: {}{}", path.string(), action, std::generic_category().message(error),
       cure_for(error, action == "create" || action == "replace"));
}

}  // namespace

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

File File::spool(File& pipe) {
  std::error_code none;
  File disk;
  disk.path_ = std::filesystem::temp_directory_path(none);
  disk.descriptor_ = open(disk.path_.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  File copy = disk.descriptor_ >= 0 ? std::move(disk) : in_memory({});
  pipe.for_each_block([&](std::string_view block) { copy.write(block); });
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

void replace_file_with(const std::filesystem::path& path, FunctionRef<void(File&)> write) {
  const std::filesystem::path aside = path.string() + ".partial";
  try {
    File file(aside, O_WRONLY | O_CREAT | O_TRUNC);
    write(file);
    file.sync();
    if (std::rename(aside.c_str(), path.c_str()) != 0) fail_from_errno(path, "replace");
  } catch (...) {
    unlink(aside.c_str());
    throw;
  }
  File(std::filesystem::absolute(path).parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

void replace_file(const std::filesystem::path& path, std::span<const std::string_view> parts) {
  replace_file_with(path, [&](File& file) {
    for (const std::string_view part : parts) file.write(part);
  });
}

void replace_file(const std::filesystem::path& path, std::string_view contents) {
  replace_file(path, std::span(&contents, 1));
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

MappedFile map_file(const std::filesystem::path& path) {
  const File file(path, O_RDONLY);
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) fail_from_errno(path, "read");
  require(S_ISREG(status.st_mode), "{}: not an ordinary file", path.string());
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return {};
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file.descriptor(), 0);
  if (data == MAP_FAILED) fail_from_errno(path, "map");
  return {{static_cast<char*>(data), [size](char* mapped) { munmap(mapped, size); }}, size};
}

}  // namespace asr
