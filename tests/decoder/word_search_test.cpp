// Compares shallow fusion and hot word boosting with exhaustive search.

#include <map>
#include <numbers>
#include <numeric>

#include "asr/decoder/ctc_search.h"
#include "asr/decoder/seam.h"
#include "asr/selftest/case.h"
#include "support/catch.h"
#include "support/language.h"
#include "support/random_transducer.h"

namespace asr::test {
namespace {

constexpr Index classes = 4;
constexpr Index frames = 6;
const SearchOptions unpruned{.beam = 5000, .n_best = 5000, .margin = 500, .blank_skip = 1};

struct Alignment {
  Path path;
  double probability = 1;
};

std::vector<Alignment> every_alignment(std::span<const float> logits) {
  std::vector<Alignment> all(1U << (2U * frames));
  for (Index code = 0; code < std::ssize(all); ++code) {
    Path& path = all[code].path;
    for (Index t = 0, rest = code; t < frames; ++t, rest /= classes) {
      const auto symbol = static_cast<std::int32_t>(rest % classes);
      all[code].probability *= softmax_at(logits.subspan(t * classes, classes), symbol);
      if (symbol == classes - 1) continue;
      if (path.empty() || path.back().symbol != symbol || path.back().end != t)
        path.push_back({symbol, t, t, 0});
      path.back().end = t + 1;
    }
  }
  return all;
}

std::vector<Index> timing_of(const Path& path) {
  std::vector<Index> times;
  for (const Emission& emission : path)
    times.insert(times.end(), {emission.symbol, emission.first, emission.end});
  return times;
}

// A small language model with hot words, and a reference implementation of the documented score that they add
// to a whole text.
struct Language {
  Language(std::vector<std::string> spellings, bool closed, bool with_lexicon) {
    std::vector<Lexicon::Entry> entries;
    for (const char* word : {"a", "ab", "bab", "ba"}) {
      History none;
      if (with_lexicon) entries.push_back({word, model.find(word), model.score(none, model.find(word))});
    }
    settings = {std::move(spellings),
                &model,
                Lexicon(entries),
                {0.8, 1.5},
                closed,
                true,
                {{"bb", 4}, {"ab", -1}, {"a a", -1}, {"a ba", 2}}};
  }

  double score(const Text& labels) const {
    std::string text;
    for (const std::int32_t label : labels) text += settings.spellings[label];
    const std::vector<double> log10s = word_scores(model, text);
    double total = 0.8 * std::numbers::ln10 * std::accumulate(log10s.begin(), log10s.end(), 0.0);
    std::string_view before;
    for (const std::string_view word : words_of(text)) {
      if (std::exchange(before, word) == "a") total += (word == "a" ? -1 : 0) + (word == "ba" ? 2 : 0);
      total += 1.5 + (word == "bb" ? 4 : 0) + (word == "ab" ? -1 : 0);
      if (model.find(word) != unknown_word || word == "bb") continue;
      if (settings.closed) return -std::numeric_limits<double>::infinity();
      total += 0.8 * -3 * static_cast<double>(word.size());
    }
    return total;
  }

  NgramTrie model = estimate({"a ab", "ab ba a", "bab a", "a a ba"}, {.order = 3});
  WordScorer::Settings settings;
};

}  // namespace

TEST_CASE("An unpruned CTC beam search with a language model gives every text its exact score", "[search]") {
  const std::vector<std::string> letters{"a", "b", " "};
  const std::vector<std::string> pieces{" a", "b", " ba"};
  int trial = 0;
  for (const auto& [spellings, closed, with_lexicon] : {std::tuple{letters, false, true},
                                                        {letters, true, true},
                                                        {letters, false, false},
                                                        {pieces, false, true},
                                                        {pieces, true, true}}) {
    CAPTURE(++trial);
    const Language language(spellings, closed, with_lexicon);
    const std::vector<float> logits =
        selftest::random_input(std::to_string(trial), {frames, classes}, 3).values;
    Probabilities texts;
    for (const Alignment& each : every_alignment(logits))
      texts[text_of(each.path)] += each.probability * std::exp(language.score(text_of(each.path)));
    std::erase_if(texts, [](const auto& text) { return text.second == 0; });

    const WordScorer words(language.settings);
    const std::vector<ScoredPath> results = search_ctc(logits, classes, unpruned, words);
    REQUIRE(results.size() == texts.size());
    for (const ScoredPath& result : results)
      REQUIRE(std::abs(result.score - std::log(texts.at(text_of(result.path)))) < 1e-4);
    CHECK(text_of(results[0].path) == likeliest(texts));
    CHECK(text_of(search_ctc(logits, classes, {.beam = 30}, words)[0].path) == likeliest(texts));
  }
}

TEST_CASE("A wide transducer beam search finds the best text under a language model, which often changes it",
          "[search]") {
  RandomTransducer model;
  const Language language({" a", "b"}, false, true);
  const std::vector<std::int32_t> lengths(30, 3);
  const auto results = search_transducer(model, lengths, {.beam = 200}, WordScorer(language.settings));
  int changed = 0;
  for (Index row = 0; row < std::ssize(lengths); ++row) {
    Probabilities texts;
    model.enumerate(row, 0, 3, {}, 1, texts);
    const Text unaided = likeliest(texts);
    for (auto& [text, probability] : texts) probability *= std::exp(language.score(text));
    REQUIRE(text_of(results[row][0].path) == likeliest(texts));
    CHECK(std::abs(results[row][0].score - std::log(texts[likeliest(texts)])) < 1e-2);
    changed += unaided != likeliest(texts) ? 1 : 0;
  }
  CHECK(changed > 5);
}

TEST_CASE("CTC beam search gives partial results while decoding, with the timestamps of their labels",
          "[search]") {
  const Language language({"a", "b", " "}, true, true);
  const WordScorer words(language.settings);
  CtcBeamSearch search({.beam = 8}, words);
  const auto hear = [&](std::initializer_list<int> symbols) {
    for (const int symbol : symbols) {
      std::vector<float> logits(classes, -std::numeric_limits<float>::infinity());
      logits[symbol] = 0;
      search.advance(logits);
    }
    return timing_of(search.results(1)[0].path);
  };
  CHECK(hear({}).empty());
  CHECK(hear({3, 1, 1, 3, 0}) == std::vector<Index>{1, 1, 3, 0, 4, 5});
  CHECK(hear({0, 2, 3, 0}) == std::vector<Index>{1, 1, 3, 0, 4, 6, 2, 6, 7, 0, 8, 9});
  // A word outside the closed vocabulary does not cause the following words to be lost.
  const std::vector<Index> after_stray = hear({3, 0, 3, 0, 3, 0, 2, 1, 0, 1});
  CHECK(std::vector(after_stray.end() - 9, after_stray.end()) ==
        std::vector<Index>{1, 16, 17, 0, 17, 18, 1, 18, 19});
}

TEST_CASE("Paths of overlapping chunks join with no symbol lost or doubled, even if their timestamps differ",
          "[search]") {
  const auto path_of = [](const std::vector<std::pair<std::int32_t, Index>>& emissions) {
    Path path;
    for (const auto& [symbol, frame] : emissions) path.push_back({symbol, frame, frame + 1, 0});
    return path;
  };
  // The two paths put symbol 3 on opposite sides of the middle frame, and each has a wrong symbol at its
  // chunk's edge.
  for (const Index shift : {-1, 1}) {
    Path joined = path_of({{0, 2}, {1, 11}, {2, 15}, {3, 20 + shift}, {4, 24}, {9, 29}});
    join_overlapping(joined, path_of({{8, 10}, {2, 16}, {3, 20 - shift}, {4, 24}, {5, 29}, {6, 40}}), 10, 30,
                     2);
    CHECK(text_of(joined) == Text{0, 1, 2, 3, 4, 5, 6});
  }
  Path unrelated = path_of({{0, 12}, {1, 25}});
  join_overlapping(unrelated, path_of({{2, 12}, {3, 25}}), 10, 30, 2);
  CHECK(text_of(unrelated) == Text{0, 3});
}

}  // namespace asr::test
