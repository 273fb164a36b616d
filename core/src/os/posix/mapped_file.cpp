#include "asr/core/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "os/posix/file_access.h"

namespace asr {
namespace {

struct stat file_status(const File& file) {
  struct stat status{};
  if (fstat(FileAccess::descriptor(file), &status) != 0) fail_from_errno(file.path(), "read");
  return status;
}

// Allocates anonymous private memory. Returns null if there is not enough.
char* private_memory(std::size_t size) {
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  madvise(data, size, MADV_HUGEPAGE);  // Huge pages reduce the number of page faults.
  return static_cast<char*>(data);
}

MappedFile copy_of(const File& file, const struct stat& before) {
  const auto size = static_cast<std::size_t>(before.st_size);
  char* const data = private_memory(size);
  if (data == nullptr) fail_from_errno(file.path(), "load");
  const MappedFile copy{{data, [size](char* owned) { munmap(owned, size); }}, size};
  std::size_t done = 0;
  for (ssize_t count = 1; count != 0 && done < size; done += std::max<ssize_t>(count, 0)) {
    count = read(FileAccess::descriptor(file), data + done, size - done);
    if (count < 0 && errno != EINTR) fail_from_errno(file.path(), "read");
  }
  const struct stat after = file_status(file);
  require(done == size && after.st_size == before.st_size && after.st_mtim.tv_sec == before.st_mtim.tv_sec &&
              after.st_mtim.tv_nsec == before.st_mtim.tv_nsec,
          ErrorKind::io, "{}: was being written while it was read; try again when it is complete",
          file.path().string());
  return copy;
}

// Takes a read lease, which makes any process that opens the file for writing wait for this one. Linux grants
// it only to the file's owner or root, on a local file system, while nobody is writing.
bool take_lease(const File& file) {
  // A waiting writer is detected by polling. The default notification signal, SIGIO, would end the process,
  // so it is replaced by SIGURG, which is ignored.
  if (fcntl(FileAccess::descriptor(file), F_SETSIG, SIGURG) != 0 ||
      fcntl(FileAccess::descriptor(file), F_SETLEASE, F_RDLCK) != 0)
    return false;
  fcntl(FileAccess::descriptor(file), F_SETOWN, 0);
  return true;
}

class LeasedMapping {
 public:
  explicit LeasedMapping(File file)
      : file_(std::move(file)),
        size_(file_status(file_).st_size),
        data_(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE, FileAccess::descriptor(file_), 0)) {
    if (data_ == MAP_FAILED) fail_from_errno(file_.path(), "map");
  }
  LeasedMapping(const LeasedMapping&) = delete;
  LeasedMapping& operator=(const LeasedMapping&) = delete;
  ~LeasedMapping() { munmap(data_, size_); }

  static MappedFile start(File file) {
    const auto mapping = std::make_shared<LeasedMapping>(std::move(file));
    std::thread([watched = std::weak_ptr(mapping)] {
      for (bool done = false; !done;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
        const std::shared_ptr<LeasedMapping> alive = watched.lock();
        done = !alive || alive->yield_to_writer();
      }
    }).detach();
    return {{mapping, static_cast<char*>(mapping->data_)}, mapping->size_};
  }

 private:
  // If a writer is waiting for the lease, replaces the mapping by a private copy at the same address,
  // releases the lease, and returns true.
  bool yield_to_writer() const {
    if (fcntl(FileAccess::descriptor(file_), F_GETLEASE) == F_RDLCK) return false;
    char* const copy = private_memory(size_);
    if (copy == nullptr) return false;
    std::memcpy(copy, data_, size_);
    if (mremap(copy, size_, size_, MREMAP_MAYMOVE | MREMAP_FIXED, data_) == MAP_FAILED) {
      munmap(copy, size_);
      return false;
    }
    fcntl(FileAccess::descriptor(file_), F_SETLEASE, F_UNLCK);
    return true;
  }

  File file_;
  std::size_t size_;
  void* data_;
};

}  // namespace

MappedFile map_file(const std::filesystem::path& path) {
  constexpr off_t worth_mapping = off_t{32} << 20U;
  File file(path, File::Mode::read);
  const struct stat status = file_status(file);
  require(S_ISREG(status.st_mode), "{}: not an ordinary file", path.string());
  if (status.st_size == 0) return {};
  return status.st_size >= worth_mapping && take_lease(file) ? LeasedMapping::start(std::move(file))
                                                             : copy_of(file, status);
}

}  // namespace asr
