#include "audio/byte_range.h"

#include <system_error>

#include "asr/core/check.h"
#include "asr/core/child_process.h"
#include "audio/format_detection.h"

namespace asr {
namespace {

File open_seekable(const std::filesystem::path& path) {
  File file(path, File::Mode::read);
  require(!is_folder(path), "{}: is a folder, not a recording", path.string());
  if (file.is_seekable()) return file;
  return File::spool(file, [&](std::string_view start) { refuse_text(path.string(), start); });
}

}  // namespace

WindowedFile::WindowedFile(const std::filesystem::path& path)
    : name_(path.string()), file_(open_seekable(path)), size_(file_->seek_to_end()) {}

std::string_view WindowedFile::view(Index at, Index count) {
  count = std::min(count, window);
  if (!file_) return contents_.substr(at, count);
  if (at < buffer_start_ || at + count > buffer_start_ + std::ssize(buffer_)) {
    buffer_start_ = at;
    buffer_.resize(std::min(window, size_ - at));
    if (std::error_code error; file_->read_at(at, buffer_, error) < buffer_.size())
      failure_ = error ? error.message() : "it shrank while it was read";
  }
  return std::string_view(buffer_).substr(at - buffer_start_, count);
}

const File& WindowedFile::as_file() {
  return file_ ? *file_ : file_.emplace(file_in_memory(name_, contents_));
}

void WindowedFile::require_no_read_error() const {
  require(failure_.empty(), ErrorKind::io, "{}: cannot read: {}", name_, failure_);
}

ByteRange ByteRange::from_first(std::string_view mark) const {
  for (Index at = 0; at < size_; at += WindowedFile::window - std::ssize(mark)) {
    const std::size_t found = view(at, WindowedFile::window).find(mark);
    if (found != std::string_view::npos) return from(at + static_cast<Index>(found));
  }
  return from(size_);
}

Index ByteRange::big_endian(Index at, int bytes) const {
  Index value = 0;
  for (const unsigned char byte : view(at, bytes)) value = (value * 256) + byte;
  return value;
}

Index ByteRange::little_endian(Index at, int bytes) const {
  Index value = 0;
  for (int i = bytes - 1; i >= 0; --i) value = (value * 256) + big_endian(at + i, 1);
  return value;
}

Index ByteCursor::read(void* to, Index count) {
  Index done = 0;
  while (done < count && position < bytes.size()) {
    const std::string_view block = bytes.view(position, count - done);
    done += static_cast<Index>(block.copy(static_cast<char*>(to) + done, block.size()));
    position += std::ssize(block);
  }
  return done;
}

Index ByteCursor::seek(Index offset, int whence) {
  constexpr Index farthest = Index{1} << 60;
  Index base = whence == SEEK_END ? bytes.size() : position;
  if (whence == SEEK_SET) base = 0;
  if (offset < -base || offset > farthest - base) return -1;
  return position = base + offset;
}

}  // namespace asr
