#include <zlib.h>

#include <array>
#include <charconv>

#include "asr/core/check.h"
#include "asr/core/gzip_file.h"
#include "asr/core/output_file.h"
#include "asr/decoder/arpa.h"

namespace asr {
namespace {

// Appends a float with the fewest digits that read back as the same value.
void append_number(std::string& text, float value) {
  std::array<char, 64> digits{};
  text.append(
      digits.data(),
      std::to_chars(digits.data(), digits.data() + digits.size(), value, std::chars_format::fixed).ptr);
}

// Formats a model as ARPA text, and passes it to `write` in blocks.
void format_arpa(const NgramTrie& model, FunctionRef<void(std::string_view)> write) {
  const std::vector<NgramTrie::Level>& levels = model.levels;
  std::string text = "\\data\\\n";
  for (std::size_t level = 0; level < levels.size(); ++level)
    text += fmt::format("ngram {}={}\n", level + 1, levels[level].size());
  for (std::size_t level = 0; level < levels.size(); ++level) {
    text += fmt::format("\n\\{}-grams:\n", level + 1);
    // The trie path of the current n-gram: one node index per level.
    std::vector<std::uint32_t> path(level + 1);
    for (std::uint32_t& node = path.back(); node < levels[level].size(); ++node) {
      append_number(text, levels[level].probabilities[node]);
      for (std::size_t up = level + 1; up-- > 0;) {
        while (up < level && levels[up].children[path[up] + 1] <= path[up + 1]) ++path[up];
        text.append(up == level ? "\t" : " ").append(model.words()[levels[up].words[path[up]]]);
      }
      if (level + 1 < levels.size()) append_number(text += '\t', levels[level].backoffs[node]);
      text += '\n';
      if (text.size() < 1U << 16U) continue;
      write(text);
      text.clear();
    }
  }
  write(text + "\n\\end\\\n");
}

}  // namespace

void write_arpa(const NgramTrie& model, const std::filesystem::path& path) {
  replace_file_with(path, [&](File& file) {
    if (path.extension() != ".gz") {
      format_arpa(model, [&](std::string_view text) { file.write(text); });
      return;
    }
    const auto require_written = [&](bool done) {
      require(done, ErrorKind::io, "{}: cannot write it; is the disk full?", path.string());
    };
    GzipFile zipped = open_gzip(file, "wb3");
    format_arpa(model, [&](std::string_view text) {
      require_written(gzfwrite(text.data(), text.size(), 1, zipped.get()) == 1);
    });
    require_written(gzclose(zipped.release()) == Z_OK);
  });
}

}  // namespace asr
