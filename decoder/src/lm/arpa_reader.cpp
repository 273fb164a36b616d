#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <ranges>
#include <unordered_set>

#include "asr/core/check.h"
#include "asr/core/text_lines.h"
#include "asr/core/words.h"
#include "asr/decoder/arpa.h"

namespace asr {
namespace {

constexpr float absent_unknown = -100;
constexpr float never = -99;  // ARPA files write a probability of 0 as a log10 of -99.

bool is_unknown_mark(std::string_view word) { return word == unknown_mark || word == "<UNK>"; }

// Reads up to ARPA's data marker. Returns false if it is not within `max_lines` lines.
bool skip_to_data_mark(TextLines& lines, Index max_lines) {
  std::vector<std::string_view> fields;
  while (const std::optional<std::string_view> line = lines.next()) {
    split_words(*line, fields);
    if (fields.size() == 1 && fields[0] == "\\data\\") return true;
    if (lines.number() == max_lines) break;
  }
  return false;
}

// The n-grams of one order, as the ARPA file lists them.
struct Rows {
  std::size_t order;
  std::vector<WordId> words;  // The word ids as [rows, order], with each n-gram's words in reverse order.
  // NaN marks an n-gram that is not in the file, and was added only as a trie node for longer ones.
  std::vector<float> probabilities;
  std::vector<float> backoffs;

  std::size_t size() const { return probabilities.size(); }
  std::span<const WordId> reversed(std::size_t row) const {
    return std::span(words).subspan(row * order, order);
  }
};

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : name_(path.string()), lines_(path) {}

  NgramTrie read() {
    read_counts();
    NgramTrie model = read_unigrams();
    for (std::size_t order = 2; order <= counts_.size(); ++order) read_rows(model, order);
    expect("\\end\\");
    for (std::size_t order = 2; order <= counts_.size();)
      order = add_level(model, order) ? order + 1 : order - 1;
    model.levels.back().backoffs.assign(model.levels.back().size(), 0);
    return model;
  }

 private:
  // Moves to the next line that is not blank.
  void advance() {
    do {
      const std::optional<std::string_view> line = lines_.next();
      if (line) split_words(*line, fields_);
      if (!line || (!lines_.had_line_end() && !at("\\end\\")))
        fail("{}: the file is cut short, with no \\end\\; copy or fetch it again", lines_.where());
    } while (fields_.empty());
  }

  bool at(std::string_view mark) const { return fields_.size() == 1 && fields_[0] == mark; }

  void expect(std::string_view mark) const {
    require(at(mark),
            "{}: {} should be here, going by the counts at the top; correct them, or build the model again",
            lines_.where(), mark);
  }

  void read_counts() {
    require(skip_to_data_mark(lines_, 10'000),
            "{}: this is no ARPA file, KenLM binary or scorer; if it is text, build a language model from it "
            "first",
            name_);
    for (advance(); fields_[0] == "ngram"; advance()) {
      const std::string entry =
          std::accumulate(fields_.begin() + 1, fields_.end(), std::string(),
                          [](std::string all, std::string_view part) { return all.append(part); });
      const std::string start = fmt::format("{}=", counts_.size() + 1);
      std::uint32_t count = 0;
      const char* end = entry.data() + entry.size();
      require(entry.starts_with(start) && std::from_chars(entry.data() + start.size(), end, count).ptr == end,
              "{}: this should read \"ngram {}COUNT\"", lines_.where(), start);
      counts_.push_back(count);
    }
    require(!counts_.empty() && counts_.size() <= highest_order,
            "{}: declares {} orders of n-grams; build a model with 1 to {}", name_, counts_.size(),
            highest_order);
  }

  float number_in(std::string_view field) const {
    double value = std::nan("");
    const char* end = field.data() + field.size();
    const bool whole = std::from_chars(field.data() + (field[0] == '+' ? 1 : 0), end, value).ptr == end;
    if (!whole || !(value < -never))
      fail("{}: \"{}\" should be a logarithm, such as -1.25", lines_.where(), field);
    return static_cast<float>(std::isinf(value) ? never : std::max(value, -1e6));
  }

  // Reads the section of one order, and calls `take(words, probability, backoff)` for each n-gram.
  template <class Take>
  void read_section(std::size_t order, const Take& take) {
    if (counts_[order - 1] == 0 && at("\\end\\")) return;
    expect(fmt::format("\\{}-grams:", order));
    std::size_t count = 0;
    for (advance(); fields_[0][0] != '\\'; advance(), ++count) {
      if (fields_.size() != order + 1 && fields_.size() != order + 2) {
        fail(
            "{}: a {}-gram needs a probability, {} word{} and perhaps a back-off; correct or remove this "
            "line",
            lines_.where(), order, order, order == 1 ? "" : "s");
      }
      const float probability = number_in(fields_[0]);
      if (probability > 1e-4)
        fail("{}: a log10 probability cannot be above 0; build the model again", lines_.where());
      take(std::span(fields_).subspan(1, order), std::min(probability, 0.0F),
           fields_.size() > order + 1 ? number_in(fields_.back()) : 0);
    }
    require(count == counts_[order - 1],
            "{}: there are {} {}-grams, but the top of the file declares {}; correct that count",
            lines_.where(), count, order, counts_[order - 1]);
  }

  NgramTrie read_unigrams() {
    std::vector<std::string> words;
    std::vector<std::pair<float, float>> weights;
    std::unordered_set<std::string> seen;
    std::pair<float, float> of_unknown{absent_unknown, 0};
    read_section(1, [&](std::span<const std::string_view> word, float probability, float backoff) {
      if (!seen.emplace(word[0]).second)
        fail("{}: \"{}\" is listed twice; remove one", lines_.where(), word[0]);
      if (is_unknown_mark(word[0])) {
        of_unknown = {probability, backoff};
        return;
      }
      words.emplace_back(word[0]);
      weights.emplace_back(probability, backoff);
    });
    for (const std::string_view mark : {start_mark, end_mark})
      require(seen.contains(std::string(mark)), "{}: has no 1-gram {}; build the model with sentence marks",
              name_, mark);

    NgramTrie model(words);
    const std::size_t count = words.size() + 1;
    NgramTrie::Level level{std::vector<WordId>(count), std::vector(count, of_unknown.first),
                           std::vector(count, of_unknown.second)};
    std::iota(level.words.begin(), level.words.end(), 0);
    for (std::size_t i = 0; i < words.size(); ++i) {
      const WordId id = model.find(words[i]);
      std::tie(level.probabilities[id], level.backoffs[id]) = weights[i];
    }
    model.levels.push_back(std::move(level));
    return model;
  }

  void read_rows(const NgramTrie& model, std::size_t order) {
    Rows& rows = rows_.emplace_back(Rows{order});
    read_section(order, [&](std::span<const std::string_view> words, float probability, float backoff) {
      for (const std::string_view word : std::views::reverse(words)) {
        rows.words.push_back(model.find(word));
        if (rows.words.back() == unknown_word && !is_unknown_mark(word))
          fail("{}: the word \"{}\" is not among the 1-grams; add it there, or remove this line",
               lines_.where(), word);
      }
      rows.probabilities.push_back(probability);
      rows.backoffs.push_back(backoff);
    });
  }

  // Builds the trie level of one order. A pruned model can contain "a b c" without "b c", which its trie path
  // needs. Such n-grams are added to the order below, and false is returned so that the caller rebuilds that
  // order.
  bool add_level(NgramTrie& model, std::size_t order) {
    model.levels.resize(order - 1);
    const Rows& rows = rows_[order - 2];
    // Each entry is a sort key (the parent node, then the word) and a row index.
    std::vector<std::pair<std::uint64_t, std::uint32_t>> keys;
    keys.reserve(rows.size());
    for (std::uint32_t row = 0; row < rows.size(); ++row) {
      const std::span<const WordId> reversed = rows.reversed(row);
      std::optional<std::uint32_t> parent = reversed[0];
      for (std::size_t level = 0; parent && level + 2 < order; ++level)
        parent = model.child(level, *parent, reversed[level + 1]);
      if (parent) {
        keys.emplace_back((std::uint64_t{*parent} << 32U) | reversed.back(), row);
        continue;
      }
      Rows& shorter = rows_[order - 3];
      shorter.words.insert(shorter.words.end(), reversed.begin(), reversed.end() - 1);
      shorter.probabilities.push_back(std::nanf(""));
      shorter.backoffs.push_back(0);
    }
    if (keys.size() < rows.size()) return false;

    std::ranges::sort(keys);
    NgramTrie::Level level;
    std::vector<std::uint32_t> children(model.levels.back().size() + 1);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const auto [key, row] = keys[i];
      const bool listed = !std::isnan(rows.probabilities[row]);
      if (i > 0 && keys[i - 1].first == key) {
        if (listed) fail("{}: \"{}\" is listed twice; remove one", name_, spell(model, rows.reversed(row)));
        continue;
      }
      ++children[(key >> 32U) + 1];
      level.words.push_back(static_cast<WordId>(key));
      level.probabilities.push_back(listed ? rows.probabilities[row] : backed_off(model, rows.reversed(row)));
      level.backoffs.push_back(rows.backoffs[row]);
    }
    std::partial_sum(children.begin(), children.end(), children.begin());
    model.levels.back().children = std::move(children);
    model.levels.push_back(std::move(level));
    return true;
  }

  static float backed_off(const NgramTrie& model, std::span<const WordId> reversed) {
    History history;
    float last = 0;
    for (const WordId word : std::views::reverse(reversed)) last = model.score(history, word);
    return last;
  }

  static std::string spell(const NgramTrie& model, std::span<const WordId> reversed) {
    std::string text;
    for (const WordId word : reversed) text.insert(0, model.words()[word] + (text.empty() ? "" : " "));
    return text;
  }

  std::string name_;
  TextLines lines_;
  std::vector<std::string_view> fields_;  // The fields of the current line.
  std::vector<std::uint32_t> counts_;
  std::vector<Rows> rows_;  // The n-grams of each order, starting with the bigrams.
};

}  // namespace

bool looks_like_arpa(const std::filesystem::path& path) {
  TextLines lines(path);
  return skip_to_data_mark(lines, 1000);
}

NgramTrie read_arpa(const std::filesystem::path& path) { return Reader(path).read(); }

}  // namespace asr
