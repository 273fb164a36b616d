#pragma once

#include "asr/core/file.h"

namespace asr {

/// An exclusive advisory lock between processes (flock). It is released when this object is destroyed or the
/// process ends in any way. On a file system without locks, locking succeeds and excludes nobody.
class FileLock {
 public:
  /// Opens the lock file, and creates it if necessary. This does not take the lock.
  explicit FileLock(const std::filesystem::path& path);

  /// Waits until no other process holds the lock, and takes it.
  void lock();
  /// Takes the lock without waiting. Returns false if another process holds it.
  bool try_lock();
  /// Returns false if the lock file was removed or moved after it was opened, and so protects nothing.
  bool is_in_place() const;

 private:
  File file_;
};

}  // namespace asr
