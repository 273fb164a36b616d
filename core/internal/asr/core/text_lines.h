#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "asr/core/gzip_file.h"
#include "asr/core/shape.h"

namespace asr {

/// Reads the lines of a text file or pipe of any size. The text may be UTF-8 or UTF-16, plain or compressed
/// with gzip, and may have any kind of line ending.
class TextLines {
 public:
  /// The path "-" reads standard input.
  explicit TextLines(const std::filesystem::path& path);

  /// Returns the next line as UTF-8 without its line ending, or nullopt after the last line. The view is
  /// valid until the next call. Throws, naming the line, if the input is not valid text.
  std::optional<std::string_view> next();

  /// Returns the number of the line that was last read, counting from 1.
  Index number() const { return number_; }
  bool had_line_end() const { return had_line_end_; }
  /// Returns the file name and line number for a message, such as "words.txt:5".
  std::string where() const;

 private:
  enum class Encoding : std::uint8_t { unknown, utf8, utf16_little, utf16_big };

  static Encoding encoding_of(std::string_view start);
  /// Appends the next block of the file to `text_`. Returns false at the end of the file.
  bool read_more();
  void convert_utf16(bool at_end);

  std::string name_;
  GzipFile file_;
  Encoding encoding_ = Encoding::unknown;
  std::string bytes_;  // Bytes that have been read but not yet converted into `text_`.
  std::string text_;
  std::size_t start_ = 0;  // The offset of the next line in `text_`.
  Index number_ = 0;
  bool had_line_end_ = false;
};

}  // namespace asr
