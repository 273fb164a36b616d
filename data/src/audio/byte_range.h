#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "asr/core/file.h"
#include "asr/core/shape.h"

namespace asr {

/// Random access to a file or pipe through a small buffer. Memory mapping is avoided because it counts as
/// process memory, and crashes if the file shrinks. Reads never throw, because C libraries call them;
/// `require_no_read_error` reports a failed read afterwards.
class WindowedFile {
 public:
  static constexpr Index window = 1 << 16;

  explicit WindowedFile(const std::filesystem::path& path);
  /// A file that is already in memory. `contents` must outlive this object.
  WindowedFile(std::string name, std::string_view contents)
      : name_(std::move(name)), contents_(contents), size_(std::ssize(contents)) {}

  Index size() const { return size_; }
  /// Returns up to `window` bytes from offset `at`. They are valid until the next call.
  std::string_view view(Index at, Index count);
  void require_no_read_error() const;
  /// The open file, for another program to read. Contents in memory are copied on the first call.
  const File& as_file();

 private:
  std::string name_;
  std::optional<File> file_;   // empty for a file in memory, until `as_file` is called
  std::string_view contents_;  // used only for a file in memory
  Index size_;
  std::string buffer_;
  Index buffer_start_ = 0;
  std::string failure_;
};

/// A range of bytes in a `WindowedFile`. Requests that reach past its end are truncated.
class ByteRange {
 public:
  explicit ByteRange(WindowedFile& file) : file_(&file), size_(file.size()) {}

  Index size() const { return size_; }
  bool empty() const { return size_ == 0; }
  ByteRange first(Index count) const { return {file_, start_, std::min(count, size_)}; }
  ByteRange from(Index at) const {
    return {file_, start_ + std::min(at, size_), size_ - std::min(at, size_)};
  }
  /// Returns the subrange that starts at the first occurrence of `mark`, or an empty range if there is none.
  ByteRange from_first(std::string_view mark) const;

  /// Returns up to `count` bytes from offset `at`. They are valid until the next read of the file.
  std::string_view view(Index at, Index count) const {
    return at < size_ ? file_->view(start_ + at, std::min(count, size_ - at)) : std::string_view();
  }
  bool has(Index at, std::string_view mark) const { return view(at, std::ssize(mark)) == mark; }
  /// These read an unsigned integer of up to 4 bytes.
  Index big_endian(Index at, int bytes) const;
  Index little_endian(Index at, int bytes) const;

 private:
  ByteRange(WindowedFile* file, Index start, Index size) : file_(file), start_(start), size_(size) {}

  WindowedFile* file_;
  Index start_ = 0;
  Index size_;
};

/// A read position in a `ByteRange`, with the semantics of read(2) and lseek(2), for the I/O callbacks of
/// codec libraries.
struct ByteCursor {
  ByteRange bytes;
  Index position = 0;

  Index read(void* to, Index count);
  Index seek(Index offset, int whence);
};

}  // namespace asr
