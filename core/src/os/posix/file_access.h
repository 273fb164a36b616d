#pragma once

// Helpers that the POSIX sources share, for file descriptors and for errors from errno.

#include "asr/core/file.h"

namespace asr {

struct FileAccess {
  /// Opens a file with the flags of open(2).
  static File open_with(std::filesystem::path path, int flags);
  /// Takes ownership of an open descriptor. The path is used only in messages.
  static File adopt(std::filesystem::path path, int descriptor) { return {std::move(path), descriptor}; }
  static int descriptor(const File& file) { return file.handle_; }
};

/// Throws an Error that reads "PATH: cannot ACTION: " and the text of errno, with a hint if one is known.
[[noreturn]] void fail_from_errno(const std::filesystem::path& path, std::string_view action);

}  // namespace asr
