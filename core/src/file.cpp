#include "asr/core/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "asr/core/check.h"

namespace asr {
namespace {

[[noreturn]] void fail_from_errno(const std::filesystem::path& path, std::string_view action) {
  const std::string cause = std::generic_category().message(errno);
  fail("{}: cannot {}: {}", path.string(), action, cause);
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

std::string File::read_all() {
  std::string contents;
  for_each_block([&](std::string_view block) { contents += block; });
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

std::string read_file(const std::filesystem::path& path) { return File(path, O_RDONLY).read_all(); }

void replace_file_with(const std::filesystem::path& path, FunctionRef<void(File&)> write) {
  const std::filesystem::path aside = path.string() + ".partial";
  try {
    File file(aside, O_WRONLY | O_CREAT | O_TRUNC);
    write(file);
    file.sync();
    if (std::rename(aside.c_str(), path.c_str()) != 0) fail_from_errno(path, "replace");
  } catch (const Error&) {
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
  require(!error, "{}: cannot make this folder: {}", path.string(), error.message());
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
