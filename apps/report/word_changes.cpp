#include "report/word_changes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/html.h"

namespace asr::app {
namespace {

struct WordChange {
  Index count = 0;
  std::set<std::string> mistakes;
};
using WordChanges = std::map<std::string, WordChange>;

// Pairs each word of the reference with what was written for it.
std::vector<WordPair> outcomes_of(const Evaluation::Row& row) {
  std::vector<WordPair> pairs = paired_words(row.input.text, row.hypothesis);
  std::erase_if(pairs, [](const WordPair& pair) { return pair.first.empty(); });
  return pairs;
}

std::string changes_table(std::string_view title, std::string_view mistakes_heading,
                          const WordChanges& changes) {
  constexpr std::size_t most_shown = 50;
  std::vector<std::pair<std::string, WordChange>> sorted(changes.begin(), changes.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& each) { return each.second.count; });
  Index total = 0;
  for (const auto& [word, change] : sorted) total += change.count;
  std::string html = fmt::format(
      "<article><h3>{}: {} <small>{}</small></h3><table><tr><th>word<th>times<th>{}\n", title, total,
      sorted.size() > most_shown ? fmt::format("the commonest {}", most_shown) : "", mistakes_heading);
  for (const auto& [word, change] : std::span(sorted).first(std::min(most_shown, sorted.size()))) {
    html += fmt::format("<tr><td><bdi>{}</bdi><td>{}<td><bdi>{}</bdi>\n", escaped(word), change.count,
                        escaped(fmt::format("{}", fmt::join(change.mistakes, ", "))));
  }
  return html + "</table></article>\n";
}

}  // namespace

std::string word_changes_html(const Evaluation& before, const Evaluation& after) {
  std::map<std::pair<Place, double>, const Evaluation::Row*> earlier;
  for (const Evaluation::Row& row : before.rows) earlier[{row.input.place, row.input.excerpt.start}] = &row;
  WordChanges mended;
  WordChanges broken;
  for (const Evaluation::Row& row : after.rows) {
    const auto found = earlier.find({row.input.place, row.input.excerpt.start});
    if (found == earlier.end() || found->second->input.text != row.input.text) continue;
    const std::vector<WordPair> was = outcomes_of(*found->second);
    for (std::size_t i = 0; const auto& [word, now] : outcomes_of(row)) {
      const std::string& then = was[i++].second;
      if ((then == word) == (now == word)) continue;
      WordChange& change = (now == word ? mended : broken)[word];
      const std::string& mistake = now == word ? then : now;
      ++change.count;
      change.mistakes.insert(mistake.empty() ? "(nothing)" : mistake);
    }
  }
  return fmt::format(
      "<h2>What fine-tuning changed</h2>\n<p>The WER went from {:.2f}% to {:.2f}%, and the inserted words "
      "from {} to {}.</p>\n"
      "<div class=\"rows\">\n{}{}</div>\n",
      100 * before.errors.words.rate(), 100 * after.errors.words.rate(), before.errors.words.insertions,
      after.errors.words.insertions, changes_table("Words mended", "was written as", mended),
      changes_table("Words broken", "is now written as", broken));
}

}  // namespace asr::app
