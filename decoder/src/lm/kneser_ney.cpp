#include "asr/decoder/kneser_ney.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "asr/core/check.h"

namespace asr {
namespace {

using Level = NgramTrie::Level;

// Statistics for the n-grams of one order, indexed like their trie level.
struct Counts {
  std::vector<std::uint32_t> seen;  // How often each n-gram occurs in the text.
  // The index, in the level below, of each n-gram's context (the n-gram without its last word).
  std::vector<std::uint32_t> contexts;
};

// Counts n-grams and builds the trie, one order at a time. Text positions are grouped by the n-gram that ends
// at them, and each group is then sorted by the preceding word.
class Counter {
 public:
  Counter(std::vector<WordId> tokens, NgramTrie& model)
      : tokens_(std::move(tokens)),
        start_(model.find(start_mark)),
        levels_(model.levels),
        ending_at_(tokens_) {
    const std::size_t words = model.words().size();
    levels_.push_back({std::vector<WordId>(words)});
    std::iota(levels_[0].words.begin(), levels_[0].words.end(), 0);
    counts_.push_back({std::vector<std::uint32_t>(words)});
    for (const WordId token : tokens_) ++counts_[0].seen[token];

    std::vector<std::uint32_t> next(words);
    std::exclusive_scan(counts_[0].seen.begin(), counts_[0].seen.end(), next.begin(), 0U);
    positions_.resize(tokens_.size());
    for (std::uint32_t position = 0; position < tokens_.size(); ++position)
      positions_[next[tokens_[position]]++] = position;
  }

  std::vector<Counts> count(int order) && {
    while (std::ssize(levels_) < order) add_level();
    return std::move(counts_);
  }

 private:
  void add_level() {
    const std::size_t back = levels_.size();
    Level level;
    Counts counts;
    std::vector<std::uint32_t> ending_at(tokens_.size());
    std::vector<std::uint32_t> children{0};
    std::vector<std::pair<WordId, std::uint32_t>> group;
    auto kept = positions_.begin();
    auto next = positions_.begin();
    for (std::size_t parent = 0; parent < levels_.back().size(); ++parent) {
      const std::span own(next, counts_.back().seen[parent]);
      next = next + std::ssize(own);
      group.clear();
      if (levels_.back().words[parent] != start_) {
        for (const std::uint32_t position : own) group.emplace_back(tokens_[position - back], position);
      }
      std::ranges::sort(group);
      for (const auto& [word, position] : group) {
        if (level.size() == children.back() || level.words.back() != word) {
          level.words.push_back(word);
          counts.seen.push_back(0);
          counts.contexts.push_back(ending_at_[position - 1]);
        }
        ++counts.seen.back();
        ending_at[position] = static_cast<std::uint32_t>(level.size() - 1);
        *kept++ = position;
      }
      children.push_back(static_cast<std::uint32_t>(level.size()));
    }
    levels_.back().children = std::move(children);
    levels_.push_back(std::move(level));
    counts_.push_back(std::move(counts));
    ending_at_ = std::move(ending_at);
  }

  std::vector<WordId> tokens_;
  WordId start_;
  std::vector<Level>& levels_;
  std::vector<Counts> counts_;
  std::vector<std::uint32_t> positions_;
  // For each text position, the node in the newest level of the n-gram that ends there.
  std::vector<std::uint32_t> ending_at_;
};

// Returns Kneser-Ney continuation counts: the number of distinct words that precede each n-gram. N-grams of
// the highest order, and those that start with <s>, keep their raw counts.
std::vector<std::uint32_t> adjusted_counts(const NgramTrie& model, std::size_t index, const Counts& counts) {
  const Level& level = model.levels[index];
  const WordId start = model.find(start_mark);
  std::vector<std::uint32_t> adjusted = counts.seen;
  for (std::size_t node = 0; node + 1 < level.children.size(); ++node) {
    if (level.words[node] != start) adjusted[node] = level.children[node + 1] - level.children[node];
  }
  if (index == 0) adjusted[start] = 0;
  return adjusted;
}

// The Kneser-Ney discounts for counts of 0, 1, 2, and 3 or more.
using Discounts = std::array<double, 4>;

std::optional<Discounts> estimate_discounts(std::span<const std::uint32_t> adjusted) {
  std::array<double, 5> having{};
  for (const std::uint32_t count : adjusted) {
    if (count < having.size()) ++having[count];
  }
  Discounts discounts{};
  for (int k = 1; k <= 3; ++k) {
    discounts[k] = k - ((k + 1) * having[1] / (having[1] + (2 * having[2])) * having[k + 1] / having[k]);
    if (!(discounts[k] > 0 && discounts[k] <= k)) return std::nullopt;
  }
  return discounts;
}

// Computes one level's interpolated probabilities and the back-off weights of the level below, not yet as
// logarithms. The mass of n-grams that will be pruned goes to the back-off, so each context still sums to
// one.
void interpolate(NgramTrie& model, std::size_t index, const Counts& counts,
                 std::span<const std::uint32_t> adjusted, const Discounts& discounts,
                 std::uint32_t prune_count) {
  Level& level = model.levels[index];
  const auto context_of = [&](std::size_t node) { return index == 0 ? 0 : counts.contexts[node]; };
  const auto own_mass = [&](std::size_t node) {
    return counts.seen[node] <= prune_count ? 0 : adjusted[node] - discounts[std::min(adjusted[node], 3U)];
  };
  std::vector<std::uint32_t> totals(index == 0 ? 1 : model.levels[index - 1].size());
  std::vector<double> spare(totals.size());
  for (std::size_t node = 0; node < level.size(); ++node) {
    totals[context_of(node)] += adjusted[node];
    spare[context_of(node)] += adjusted[node] - own_mass(node);
  }

  level.probabilities.resize(level.size());
  level.backoffs.assign(level.size(), 1);
  for (std::size_t node = 0, parent = 0; node < level.size(); ++node) {
    const std::uint32_t context = context_of(node);
    // Unigrams interpolate with a uniform distribution over all words except <s>.
    double shorter = 1 / static_cast<double>(level.size() - 1);
    if (index > 0) {
      Level& below = model.levels[index - 1];
      while (below.children[parent + 1] <= node) ++parent;
      shorter = below.probabilities[parent];
      below.backoffs[context] = static_cast<float>(spare[context] / totals[context]);
    }
    level.probabilities[node] =
        static_cast<float>((own_mass(node) + (spare[context] * shorter)) / totals[context]);
  }
}

void prune(Level& below, Level& level, std::span<const std::uint32_t> seen, std::uint32_t prune_count) {
  std::vector<std::uint32_t> moved_to(level.size() + 1);
  std::uint32_t kept = 0;
  for (std::size_t node = 0; node < level.size(); moved_to[++node] = kept) {
    if (seen[node] <= prune_count) continue;
    level.words[kept] = level.words[node];
    level.probabilities[kept] = level.probabilities[node];
    level.backoffs[kept] = level.backoffs[node];
    if (!level.children.empty()) level.children[kept + 1] = level.children[node + 1];
    ++kept;
  }
  level.words.resize(kept);
  level.probabilities.resize(kept);
  level.backoffs.resize(kept);
  if (!level.children.empty()) level.children.resize(kept + 1);
  for (std::uint32_t& child : below.children) child = moved_to[child];
}

}  // namespace

std::uint32_t TrainingText::number_of(std::string_view word) {
  if (const auto found = numbers_.find(word); found != numbers_.end()) return found->second;
  const auto number = static_cast<std::uint32_t>(spellings_.size());
  numbers_.emplace(spellings_.emplace_back(word), number);
  return number;
}

void TrainingText::add(std::span<const std::string_view> sentence) {
  const auto is_word = [](std::string_view word) { return word != start_mark && word != end_mark; };
  if (std::ranges::none_of(sentence, is_word)) return;
  require(tokens_.size() + sentence.size() + 2 < std::numeric_limits<std::uint32_t>::max(),
          ErrorKind::unsupported, "a text of over 4 billion words is too large; use a part of it");
  tokens_.push_back(number_of(start_mark));
  for (const std::string_view word : sentence) {
    if (is_word(word)) tokens_.push_back(number_of(word));
  }
  tokens_.push_back(number_of(end_mark));
  ++sentences_;
}

NgramTrie TrainingText::choose_vocabulary(std::size_t most_words) {
  std::vector<std::uint32_t> uses(spellings_.size());
  for (const std::uint32_t token : tokens_) ++uses[token];
  std::vector<std::uint32_t> commonest;
  for (std::uint32_t number = 0; number < spellings_.size(); ++number) {
    const std::string& word = spellings_[number];
    if (word != start_mark && word != end_mark && word != unknown_mark) commonest.push_back(number);
  }
  std::ranges::stable_sort(commonest, std::greater(), [&](std::uint32_t number) { return uses[number]; });
  if (most_words > 0) commonest.resize(std::min(commonest.size(), most_words));

  std::vector<std::string> words{std::string(start_mark), std::string(end_mark)};
  for (const std::uint32_t number : commonest) words.push_back(spellings_[number]);
  NgramTrie model(std::move(words));
  std::vector<WordId> ids(spellings_.size());
  std::ranges::transform(spellings_, ids.begin(), [&](const std::string& word) { return model.find(word); });
  for (std::uint32_t& token : tokens_) token = ids[token];
  return model;
}

NgramTrie TrainingText::estimate(const EstimationOptions& options, std::vector<int>& plain_discounts) && {
  require(sentences_ > 0, "there are no words to build a language model from");
  require(options.order >= 2 && options.order <= highest_order, "the order must be from 2 to {}",
          highest_order);
  require(!options.prune.empty() && options.prune[0] == 0 && std::ranges::is_sorted(options.prune),
          "pruning counts must start with 0 and never decrease");
  const auto prune_count = [&](std::size_t index) {
    return options.prune[std::min(index, options.prune.size() - 1)];
  };

  NgramTrie model = choose_vocabulary(options.most_words);
  std::vector<Level>& levels = model.levels;
  const std::vector<Counts> counts = Counter(std::move(tokens_), model).count(options.order);
  for (std::size_t index = 0; index < levels.size(); ++index) {
    const std::vector<std::uint32_t> adjusted = adjusted_counts(model, index, counts[index]);
    const std::optional<Discounts> discounts = estimate_discounts(adjusted);
    if (!discounts && !adjusted.empty()) plain_discounts.push_back(static_cast<int>(index + 1));
    interpolate(model, index, counts[index], adjusted, discounts.value_or(Discounts{0, 0.5, 1, 1.5}),
                prune_count(index));
  }

  for (std::size_t index = levels.size() - 1; index > 0; --index)
    prune(levels[index - 1], levels[index], counts[index].seen, prune_count(index));
  while (levels.back().size() == 0) levels.pop_back();
  require(levels.size() > 1, for_setting("prune"), "pruning has left no pair of words; prune less");
  levels.back().children.clear();
  for (Level& level : levels) {
    for (float& value : level.probabilities) value = std::min(std::log10(value), 0.0F);
    for (float& value : level.backoffs) value = std::log10(value);
  }
  levels[0].probabilities[model.find(start_mark)] = -99;
  return model;
}

}  // namespace asr
