#include <algorithm>
#include <map>

#include "asr/core/error.h"
#include "asr/core/file.h"
#include "asr/core/limits.h"
#include "asr/core/utf8.h"
#include "asr/core/words.h"
#include "asr/data/text.h"
#include "asr/importers/deepspeech.h"

namespace asr::deepspeech {
namespace {

// Splits an alphabet file as DeepSpeech did: no white space is trimmed, and a comment line that follows a
// byte-order mark becomes a label.
Labels literal_lines(std::string_view text) {
  Labels labels;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (!line.empty() && !line.starts_with('#')) labels.emplace_back(line == "\\#" ? "#" : line);
  }
  return labels;
}

}  // namespace

Labels english_labels() { return Alphabet(U" abcdefghijklmnopqrstuvwxyz'").spellings(); }

std::vector<Labels> readings_of(const std::filesystem::path& alphabet) {
  const std::string text = read_file(alphabet, limits::small_file_bytes);
  std::vector<Labels> readings;
  if (as_utf8(text) == text && text.find('\0') == std::string::npos) readings.push_back(literal_lines(text));
  try {
    readings.push_back(Alphabet::read(alphabet).spellings());
  } catch (const Error&) {
    if (readings.empty()) throw;
  }
  // A byte-order mark or trailing spaces produce labels that could never have been trained, so the reading
  // with the fewest such labels is the likeliest.
  std::ranges::stable_sort(
      readings, {}, [](const Labels& labels) { return labels.size() - trained_classes(labels).size(); });
  return readings;
}

std::vector<Index> trained_classes(const Labels& labels) {
  std::map<std::string_view, Index> last;
  for (Index label = 0; label < std::ssize(labels); ++label) last[labels[label]] = label;
  std::vector<Index> classes;
  for (const auto& [text, label] : last) {
    if (characters_of(text).size() == 1 && as_utf8(text) == text) classes.push_back(label);
  }
  std::ranges::sort(classes);
  return classes;
}

Alphabet alphabet_of(const Labels& labels) {
  std::u32string symbols;
  for (const Index label : trained_classes(labels)) symbols += decode_utf8(labels[label]);
  return Alphabet(symbols);
}

}  // namespace asr::deepspeech
