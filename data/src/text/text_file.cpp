#include "asr/data/text_file.h"

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "asr/core/text_lines.h"

namespace asr {

std::string read_text_file(const std::filesystem::path& path) {
  std::string text;
  TextLines lines(path);
  while (const std::optional<std::string_view> line = lines.next()) {
    require(text.size() + line->size() <= limits::small_file_bytes,
            "{}: is over the limit of {} MiB for such a file; is it the right one?", path.string(),
            limits::small_file_bytes / limits::mib);
    text.append(*line).append(lines.had_line_end() ? "\n" : "");
  }
  return text;
}

}  // namespace asr
