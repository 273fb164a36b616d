#include "asr/data/text_file.h"

#include "asr/core/text_lines.h"

namespace asr {

std::string read_text_file(const std::filesystem::path& path) {
  std::string text;
  TextLines lines(path);
  while (const std::optional<std::string_view> line = lines.next())
    text.append(*line).append(lines.had_line_end() ? "\n" : "");
  return text;
}

}  // namespace asr
