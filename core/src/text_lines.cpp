#include "asr/core/text_lines.h"

#include <utf8proc.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/core/limits.h"

namespace asr {
namespace {

GzipFile open_unzipped(const std::filesystem::path& path) {
  require(!is_folder(path), "{}: is a folder, not a text file", path.string());
  GzipFile file = open_gzip(path == "-" ? File::standard_input() : File(path, File::Mode::read), "rb");
  require(file != nullptr, ErrorKind::io, "{}: cannot read it", path.string());
  return file;
}

bool is_text_line(std::string_view text) {
  for (Index at = 0, length = 1; at < std::ssize(text); at += length) {
    utf8proc_int32_t character = static_cast<unsigned char>(text[at]);
    length = character < 0x80 ? 1
                              : utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&text[at]),
                                                 std::ssize(text) - at, &character);
    if (length < 0 || character == 0) return false;
  }
  return true;
}

}  // namespace

TextLines::TextLines(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : path.string()), file_(open_unzipped(path)) {}

std::string TextLines::where() const { return fmt::format("{}:{}", name_, number_); }

// UTF-16 without a byte-order mark is detected by the zero bytes in its first four (ASCII) characters.
TextLines::Encoding TextLines::encoding_of(std::string_view start) {
  const auto has_letters_at = [&](std::size_t odd) {
    return start.size() >= 8 && std::ranges::all_of(std::array{0U, 2U, 4U, 6U}, [&](std::size_t at) {
             return start[at + odd] != '\0' && start[at + 1 - odd] == '\0';
           });
  };
  if (start.starts_with("\xFF\xFE") || has_letters_at(0)) return Encoding::utf16_little;
  return start.starts_with("\xFE\xFF") || has_letters_at(1) ? Encoding::utf16_big : Encoding::utf8;
}

// An unpaired surrogate or a leftover odd byte is converted to invalid UTF-8, so that `next` reports it with
// its line number.
void TextLines::convert_utf16(bool at_end) {
  const auto unit = [&](std::size_t at) -> utf8proc_int32_t {
    if (at + 1 >= bytes_.size()) return 0xD800;
    const int first = static_cast<unsigned char>(bytes_[at]);
    const int second = static_cast<unsigned char>(bytes_[at + 1]);
    return encoding_ == Encoding::utf16_big ? (first * 256) + second : (second * 256) + first;
  };
  std::size_t at = 0;
  for (; at + (at_end ? 0 : 3) < bytes_.size(); at += 2) {
    utf8proc_int32_t character = unit(at);
    if (character / 0x400 == 0x36 && unit(at + 2) / 0x400 == 0x37) {
      character = 0x10000 + (character % 0x400 * 0x400) + (unit(at + 2) % 0x400);
      at += 2;
    }
    std::array<utf8proc_uint8_t, 4> encoded{};
    text_.append(encoded.begin(), encoded.begin() + utf8proc_encode_char(character, encoded.data()));
  }
  bytes_.erase(0, at);
}

bool TextLines::read_more() {
  constexpr unsigned block = 1U << 16U;
  const std::size_t kept = bytes_.size();
  bytes_.resize(kept + block);
  const int count = gzread(file_.get(), &bytes_[kept], block);
  int status = Z_OK;
  const std::string_view cause = gzerror(file_.get(), &status);
  if (status != Z_OK) {
    fail(status == Z_ERRNO ? ErrorKind::io : ErrorKind::invalid_input,
         "{}: cannot be read past line {} ({}); if it is cut short, copy or fetch it again", name_, number_,
         // zlib's message starts with the file descriptor, which is cut off here.
         cause.substr(cause.find(' ') + 1));
  }
  bytes_.resize(kept + count);

  if (encoding_ == Encoding::unknown) encoding_ = encoding_of(bytes_);
  if (encoding_ == Encoding::utf8) {
    text_ += bytes_;
    bytes_.clear();
  } else {
    convert_utf16(count == 0);
  }
  return count > 0 || kept > 0;
}

std::optional<std::string_view> TextLines::next() {
  constexpr std::string_view longest_end = "\r\r\n";  // Some scripts on Windows end their lines this way.
  std::size_t end = start_;
  for (bool more = true;; more = read_more()) {
    // A NUL byte also ends the search; otherwise a binary file might be read into memory whole.
    const auto ends_line = [](char byte) { return byte == '\n' || byte == '\r' || byte == '\0'; };
    end = std::find_if(text_.begin() + static_cast<Index>(end), text_.end(), ends_line) - text_.begin();
    if (!more || end + longest_end.size() <= text_.size()) break;
    require(end - start_ <= limits::line_bytes,
            "{}:{}: this line is over the limit of {} MiB; break it into lines", name_, number_ + 1,
            limits::line_bytes / limits::mib);
    text_.erase(0, start_);
    end -= std::exchange(start_, 0);
  }
  if (start_ == text_.size()) return std::nullopt;

  ++number_;
  std::string_view line = std::string_view(text_).substr(start_, end - start_);
  const std::string_view rest = std::string_view(text_).substr(end);
  require(number_ > 1 || !(line.starts_with("PK\3\4") || line.starts_with("\xD0\xCF\x11\xE0")),
          "{}: is a workbook, a document or a ZIP archive, not text; save it as CSV or plain text, in UTF-8",
          name_);
  if (!is_text_line(line) || rest.starts_with('\0'))
    fail("{}: this is not UTF-8 text; {}", where(),
         gzdirect(file_.get()) != 0 ? "save the file as UTF-8"
                                    : "unzip the file, and if it is text, save it as UTF-8");
  had_line_end_ = !rest.empty();
  start_ = end + (had_line_end_ ? 1 : 0);
  if (rest.starts_with("\r\n") || rest.starts_with(longest_end)) start_ = end + rest.find('\n') + 1;
  // Concatenated files have a byte-order mark at the start of each part, so check every line for one.
  for (constexpr std::string_view mark = "\xEF\xBB\xBF"; line.starts_with(mark);)
    line.remove_prefix(mark.size());
  return line;
}

}  // namespace asr
