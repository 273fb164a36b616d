#include "options/hot_words.h"

#include <fmt/ranges.h>

#include <cmath>
#include <sstream>

#include "asr/core/check.h"
#include "asr/core/parse.h"
#include "asr/core/words.h"
#include "asr/data/text.h"
#include "asr/data/text_file.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

// Parses "word" or "word:7.5". Returns nothing if the boost is not a number in range.
std::optional<HotWord> parse_hot_word(const std::string& entry) {
  const std::size_t colon = entry.rfind(':');
  HotWord word{entry.substr(0, colon)};
  if (colon != std::string::npos) word.boost = to_number(std::string_view(entry).substr(colon + 1));
  return std::abs(word.boost.value_or(0)) <= 100 ? std::optional(word) : std::nullopt;
}

// True for a row of a spreadsheet, whose boost a model that writes digits would take for part of the phrase.
// The comma of "1,000" or "May 2, 1965" is not a column's end.
bool has_columns(std::string_view line) {
  if (line.find('\t') != std::string_view::npos) return true;
  const std::size_t mark = line.find_last_not_of("0123456789.-");
  return mark != std::string_view::npos && mark > 0 && (line[mark] == ',' || line[mark] == ';') &&
         (line[mark - 1] < '0' || line[mark - 1] > '9') && std::isfinite(to_number(line.substr(mark + 1)));
}

}  // namespace

void HotWordOptions::define(Options& options) {
  options.repeated("--hot-word", "WORD[:BOOST]", given_,
                   "Favour this word or phrase in the search (default boost: up to 10); may be repeated");
  options.repeated("--hot-words", "FILE", files_,
                   "Text file of hot words or phrases, one per line, each written as for --hot-word");
}

const std::vector<HotWordOptions::Line>& HotWordOptions::lines() const {
  if (lines_) return *lines_;
  std::vector<Line> lines;
  for (const std::string& file : files_) {
    const std::size_t before = lines.size();
    std::istringstream contents(read_text_file(file));
    Index number = 1;
    for (std::string line; std::getline(contents, line); ++number) {
      if (words_of(to_nfkc(line)).empty()) continue;  // NFKC turns every kind of space into a plain one.
      const std::string text(trimmed(line));
      const std::string place = fmt::format("{}:{}", file, number);
      require(!has_columns(text),
              "{}: \"{}\" has several columns; write one PHRASE or PHRASE:BOOST on each line", place, text);
      const std::optional<HotWord> phrase = parse_hot_word(text);
      if (!phrase) {
        fail(
            "{}: \"{}\" has no valid boost after its last colon; write PHRASE:BOOST, with a boost from -100 "
            "to "
            "100, or leave out the colon",
            place, text);
      }
      lines.push_back({text, place, *phrase});
    }
    if (lines.size() == before) print_note(file + ": has no hot words");
  }
  return lines_.emplace(std::move(lines));
}

std::vector<HotWord> HotWordOptions::phrases() const {
  std::vector<HotWord> all;
  for (const std::string& entry : given_) {
    const std::optional<HotWord> phrase = parse_hot_word(entry);
    if (!phrase)
      throw UsageError(fmt::format(
          "--hot-word takes WORD or WORD:BOOST, with a boost from -100 to 100; not \"{}\"", entry));
    all.push_back(*phrase);
  }
  for (const Line& line : lines()) all.push_back(line.phrase);
  return all;
}

std::string HotWordOptions::listing() const {
  std::vector<std::string> all = given_;
  for (const Line& line : lines()) all.push_back(line.text);
  return fmt::format("{}", fmt::join(all, "\n"));
}

void HotWordOptions::rethrow_with_place(const Error& error) const {
  const std::string message = error.message();
  for (const Line& line : lines()) {
    if (message.starts_with(fmt::format("the hot word \"{}\"", line.phrase.text))) throw error.at(line.place);
  }
}

}  // namespace asr::app
