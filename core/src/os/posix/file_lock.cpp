#include "asr/core/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

#include "os/posix/file_access.h"

namespace asr {

FileLock::FileLock(const std::filesystem::path& path)
    : file_(FileAccess::open_with(path, O_RDWR | O_CREAT)) {}

void FileLock::lock() { flock(FileAccess::descriptor(file_), LOCK_EX); }

bool FileLock::try_lock() {
  return flock(FileAccess::descriptor(file_), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

bool FileLock::is_in_place() const {
  struct stat held{};
  struct stat named{};
  return fstat(FileAccess::descriptor(file_), &held) == 0 && stat(file_.path().c_str(), &named) == 0 &&
         held.st_ino == named.st_ino;
}

}  // namespace asr
