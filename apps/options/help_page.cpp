#include "options/help_page.h"

#include <algorithm>
#include <utility>

#include "asr/core/words.h"

namespace asr::app {
namespace {

constexpr std::size_t help_columns = 100;
constexpr std::size_t widest_name_column = 30;

// Appends the words of `text` to `line`, and starts a new line at column `indent` whenever the next word
// would not fit. Each line but the last ends with `continuation`.
std::string wrap_words(std::string line, std::string_view text, std::size_t indent,
                       std::string_view continuation = "") {
  std::string lines;
  bool has_word = false;
  for (const std::string_view word : words_of(text)) {
    if (has_word && line.size() + 1 + word.size() + continuation.size() > help_columns) {
      lines.append(std::exchange(line, std::string(indent, ' '))).append(continuation).append("\n");
    } else if (has_word) {
      line += ' ';
    }
    line += word;
    has_word = true;
  }
  return lines + line + '\n';
}

// The description starts at `column`: on the name's line if there is room, and otherwise on the next line.
std::string format_entry(const HelpPage::Entry& entry, std::size_t column) {
  std::string name = "  " + entry.name;
  if (name.size() + 2 > column)
    return name + '\n' + wrap_words(std::string(column, ' '), entry.description, column);
  name.resize(column, ' ');
  return wrap_words(name, entry.description, column);
}

}  // namespace

std::string format_help(const HelpPage& page) {
  std::vector<std::string> groups;
  std::size_t column = 0;
  for (const HelpPage::Entry& entry : page.entries) {
    if (std::ranges::count(groups, entry.group) == 0) groups.push_back(entry.group);
    column = std::clamp(entry.name.size() + 4, column, widest_name_column);
  }
  std::string text = wrap_words("", page.summary, 0) + '\n' + wrap_words("Usage: ", page.usage, 4);
  for (const std::string& group : groups) {
    text += '\n' + group + ":\n";
    for (const HelpPage::Entry& entry : page.entries) {
      if (entry.group == group) text += format_entry(entry, column);
    }
  }
  if (!page.example.empty()) text += "\nExample:\n" + wrap_words("  ", page.example, 6, " \\");
  if (!page.footer.empty()) text += '\n' + wrap_words("", page.footer, 0);
  return text;
}

}  // namespace asr::app
