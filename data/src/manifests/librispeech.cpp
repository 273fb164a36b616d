#include "manifests/readers.h"

namespace asr {

bool is_librispeech_chapter(const std::filesystem::path& path) {
  return path.string().ends_with(".trans.txt");
}

void read_librispeech_chapter(Rows rows) {
  TextLines lines(rows.name());
  while (const std::optional<std::string_view> line = lines.next()) {
    rows.require_fit(lines.number(), line->size());
    const auto [id, text] = split_first_word(*line);
    if (!id.empty())
      rows.add(lines.number(), {.audio = std::string(id),
                                .text = std::string(text),
                                .id = std::string(id),
                                .speaker = std::string(id.substr(0, id.find('-')))});
  }
  rows.finish(std::array{rows.folder()});
}

}  // namespace asr
