#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "asr/core/gzip_file.h"
#include "asr/core/shape.h"

namespace asr {

/// The lines of a text file or pipe of any size: UTF-8 or UTF-16, plain or gzip, with any kind of line end.
class TextLines {
 public:
  /// "-" is standard input.
  explicit TextLines(const std::filesystem::path& path);

  /// UTF-8 without its line end, valid until the next call; nothing after the last. Throws, naming the line,
  /// on anything that is not such text.
  std::optional<std::string_view> next();

  /// Of the line last returned.
  Index number() const { return number_; }
  bool had_line_end() const { return had_line_end_; }
  /// "words.txt:5".
  std::string where() const;

 private:
  enum class Encoding : std::uint8_t { unknown, utf8, utf16_little, utf16_big };

  static Encoding encoding_of(std::string_view start);
  /// Adds to `text_`. False at the end of the file.
  bool read_more();
  void convert_utf16(bool at_end);

  std::string name_;
  GzipFile file_;
  Encoding encoding_ = Encoding::unknown;
  std::string bytes_;  // read, but not yet in `text_`
  std::string text_;
  std::size_t start_ = 0;  // of the next line
  Index number_ = 0;
  bool had_line_end_ = false;
};

}  // namespace asr
