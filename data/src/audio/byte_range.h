#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>

#include "asr/core/file.h"
#include "asr/core/shape.h"

namespace asr {

/// A file or a pipe, read anywhere through a window. A mapping would count as the process's memory, and crash
/// if the file shrank. Reads never throw, since C libraries make them; `require_sound` reports a failed one.
class WindowedFile {
 public:
  static constexpr Index window = 1 << 16;

  explicit WindowedFile(const std::filesystem::path& path);

  Index size() const { return size_; }
  /// Up to `window` bytes, valid until the next call.
  std::string_view view(Index at, Index count);
  void require_sound() const;

 private:
  std::string name_;
  File file_;
  Index size_;
  std::string buffer_;
  Index buffer_start_ = 0;
  std::string failure_;
};

/// A part of such a file. Whatever is asked for past its end is left out.
class ByteRange {
 public:
  explicit ByteRange(WindowedFile& file) : file_(&file), size_(file.size()) {}

  Index size() const { return size_; }
  bool empty() const { return size_ == 0; }
  ByteRange first(Index count) const { return {file_, start_, std::min(count, size_)}; }
  ByteRange from(Index at) const {
    return {file_, start_ + std::min(at, size_), size_ - std::min(at, size_)};
  }
  /// From the first `mark` on; empty if there is none.
  ByteRange from_first(std::string_view mark) const;

  /// Valid until the next read of the file.
  std::string_view view(Index at, Index count) const {
    return at < size_ ? file_->view(start_ + at, std::min(count, size_ - at)) : std::string_view();
  }
  bool has(Index at, std::string_view mark) const { return view(at, std::ssize(mark)) == mark; }
  /// Unsigned, of up to 4 bytes.
  Index big_endian(Index at, int bytes) const;
  Index little_endian(Index at, int bytes) const;

 private:
  ByteRange(WindowedFile* file, Index start, Index size) : file_(file), start_(start), size_(size) {}

  WindowedFile* file_;
  Index start_ = 0;
  Index size_;
};

/// A range as a decoder's callbacks see it: read(2) and lseek(2).
struct ByteCursor {
  ByteRange bytes;
  Index position = 0;

  Index read(void* to, Index count);
  Index seek(Index offset, int whence);
};

}  // namespace asr
