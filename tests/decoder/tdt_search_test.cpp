// Compares the searches of token-and-duration transducers with plain loops and exhaustive search.

#include <numbers>

#include "support/catch.h"
#include "support/language.h"
#include "support/random_transducer.h"

namespace asr::test {
namespace {

// A TDT whose logits are a random function of the utterance, the frame and all the labels so far.
class RandomTdt final : public TransducerScorer {
 public:
  static constexpr std::int32_t blank_class = 2;
  static constexpr float never = -std::numeric_limits<float>::infinity();

  std::vector<Index> steps{0, 1, 2, 4};
  std::size_t longest_text = 1000;
  std::vector<float> bias = std::vector<float>(7);
  Index first_frame = 0;  // of the current chunk
  Index queried = 0;

  std::vector<float> scores(Index utterance, Index frame, const Text& text) const {
    Random random = Random(utterance).fork(frame);
    for (const std::int32_t label : text) random = random.fork(label);
    std::vector<float> row(outputs());
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = random.uniform(-2, 2) + bias[i];
    if (text.size() >= longest_text) row[0] = row[1] = never;
    return row;
  }

  // Adds the probability of every path to its text's entry in `texts`.
  // NOLINTNEXTLINE(misc-no-recursion)
  void enumerate(Index utterance, Index frame, Index frames, const Text& text, double so_far,
                 Probabilities& texts) const {
    if (so_far == 0) return;
    if (frame >= frames) {
      texts[text] += so_far;
      return;
    }
    const std::vector<float> row = scores(utterance, frame, text);
    for (std::int32_t token = 0; token <= blank_class; ++token) {
      Text longer = text;
      if (token != blank_class) longer.push_back(token);
      for (std::int32_t k = 0; k < std::ssize(steps); ++k) {
        const double arc =
            softmax_at(std::span(row).first(3), token) * softmax_at(std::span(row).subspan(3), k);
        const Index step = token == blank_class && steps[k] == 0 ? 1 : steps[k];
        enumerate(utterance, frame + step, frames, longer, so_far * arc, texts);
      }
    }
  }

  Index classes() const override { return 3; }
  std::span<const Index> durations() const override { return steps; }
  State start() override { return texts_.start(); }
  std::vector<State> extend(std::span<const Step> labels) override { return texts_.extend(labels); }
  std::vector<float> logits(std::span<const Query> queries) override {
    std::vector<float> all;
    for (const auto& [utterance, frame, state] : queries) {
      const std::vector<float> row =
          scores(utterance, first_frame + frame, *static_cast<const Text*>(state.get()));
      all.insert(all.end(), row.begin(), row.end());
      ++queried;
    }
    return all;
  }

 private:
  RandomTransducer texts_;  // only keeps each state's labels
};

std::vector<Index> spans_of(const Path& path) {
  std::vector<Index> spans;
  for (const Emission& emission : path)
    spans.insert(spans.end(), {emission.symbol, emission.first, emission.end});
  return spans;
}

}  // namespace

TEST_CASE("Batched greedy TDT search matches a plain loop, and scores only the frames that it visits",
          "[search]") {
  for (const std::vector<Index>& durations : {std::vector<Index>{0, 1, 2, 4}, {1, 3}}) {
    RandomTdt model;
    model.steps = durations;
    const std::vector<std::int32_t> lengths{60, 0, 1, 17, 4, 60};
    const auto results = search_transducer(model, lengths, {});
    Index visited = 0;
    for (Index row = 0; row < std::ssize(lengths); ++row) {
      Path expected;
      for (Index frame = 0; frame < lengths[row]; ++visited) {
        const std::vector<float> logits = model.scores(row, frame, text_of(expected));
        const auto tokens = logits.begin();
        const auto token = static_cast<std::int32_t>(std::max_element(tokens, tokens + 3) - tokens);
        const Index duration = durations[std::max_element(tokens + 3, logits.end()) - tokens - 3];
        if (token != RandomTdt::blank_class) {
          CHECK(std::abs(std::exp(results[row][0].path.at(expected.size()).log_probability) -
                         softmax_at(std::span(logits).first(3), token)) < 1e-6);
          expected.push_back({token, frame, std::min<Index>(frame + duration, lengths[row]), 0});
        }
        frame += token == RandomTdt::blank_class ? std::max<Index>(duration, 1) : duration;
      }
      CHECK(spans_of(results[row][0].path) == spans_of(expected));
    }
    CHECK(results[0][0].path.size() > 10);
    CHECK(model.queried == visited);
  }
}

TEST_CASE("A TDT search gives the same paths in chunks, although durations jump over them", "[search]") {
  const WordScorer no_words;
  for (const SearchOptions& options : {SearchOptions{.beam = 1}, {.beam = 4, .n_best = 4}}) {
    RandomTdt model;
    const auto whole = search_transducer(model, std::vector{40, 40}, options);
    for (const std::int32_t chunk : {1, 2, 5}) {
      const auto search = TransducerSearch::make(2, model, options, no_words);
      for (model.first_frame = 0; model.first_frame < 40; model.first_frame += chunk) {
        search->advance(model, std::vector{chunk, chunk});
        const Path so_far = search->results()[0][0].path;
        CHECK((so_far.empty() || so_far.back().end <= model.first_frame + chunk));
      }
      const std::vector<ScoredPath> found = search->results()[1];
      REQUIRE(found.size() == whole[1].size());
      for (std::size_t i = 0; i < found.size(); ++i)
        CHECK(spans_of(found[i].path) == spans_of(whole[1][i].path));
    }
  }
}

namespace {

// What a language model of weight 0.5, a word bonus of 1 and the hot word "ab" add to a text's score.
double language_score(const NgramTrie& ngrams, const std::vector<std::string>& pieces, const Text& labels) {
  std::string text;
  for (const std::int32_t label : labels) text += pieces[label];
  double total = 0;
  for (const double log10 : word_scores(ngrams, text)) total += 0.5 * std::numbers::ln10 * log10;
  for (const std::string_view word : words_of(text)) {
    total += 1 + (word == "ab" ? 2 : 0);
    if (ngrams.find(word) == unknown_word) total -= 0.5 * 3 * static_cast<double>(word.size());
  }
  return total;
}

}  // namespace

TEST_CASE(
    "An unpruned TDT beam search gives every text its exact score, with a language model and hot words too",
    "[search]") {
  const NgramTrie ngrams = estimate({"a ab", "ab a", "abb a", "a a ab"}, {.order = 3});
  const std::vector<std::string> pieces{" a", "b"};
  const WordScorer language({.spellings = pieces,
                             .ngrams = &ngrams,
                             .lexicon = Lexicon(),
                             .weights = {0.5, 1},
                             .hot_words = {{"ab", 2}}});

  RandomTdt model;
  model.longest_text = 3;
  const std::vector<std::int32_t> lengths(12, 4);
  const auto greedy = search_transducer(model, lengths, {});
  for (const WordScorer& words : {WordScorer(), language}) {
    const auto all = search_transducer(model, lengths, {.beam = 100, .n_best = 100, .margin = 500}, words);
    const auto narrow = search_transducer(model, lengths, {.beam = 6}, words);
    int missed = 0;
    for (Index row = 0; row < std::ssize(lengths); ++row) {
      Probabilities texts;
      model.enumerate(row, 0, lengths[row], {}, 1, texts);
      for (auto& [text, probability] : texts)
        probability *= words.is_active() ? std::exp(language_score(ngrams, pieces, text)) : 1;
      REQUIRE(all[row].size() == texts.size());
      for (const ScoredPath& result : all[row])
        REQUIRE(std::abs(result.score - std::log(texts.at(text_of(result.path)))) < 1e-4);
      CHECK(text_of(all[row][0].path) == likeliest(texts));
      CHECK(text_of(narrow[row][0].path) == likeliest(texts));
      missed += text_of(greedy[row][0].path) != likeliest(texts) ? 1 : 0;
    }
    CHECK(missed > 2);
  }
}

TEST_CASE("TDT searches emit at most 10 labels on a frame, and NaN logits are an error", "[search]") {
  const std::vector<std::int32_t> lengths{3};
  for (const int beam : {1, 4}) {
    RandomTdt model;
    model.bias = {0, 0, -100, 100, 0, 0, 0};  // always a label, of duration 0
    const Path path = search_transducer(model, lengths, {beam})[0][0].path;
    REQUIRE(path.size() == 30);
    for (Index i = 0; i < 30; ++i) CHECK(path[i].first == i / 10);
    for (const int output : {1, 5}) {
      model.bias.assign(7, 0);
      model.bias[output] = std::nanf("");
      CHECK(error_of([&] { search_transducer(model, lengths, {beam}); }) == Mentions{"NaN"});
    }
  }
}

TEST_CASE("Punctuation around a word changes neither its times nor its confidence", "[search]") {
  const std::vector<std::string> pieces{" ¿", "Qu", "é", "?", " it", "'", "s", " 5", "%", " –"};
  const Path path{{0, 0, 1, -9},   {1, 8, 8, -1},  {2, 8, 11, -1}, {3, 30, 34, -9}, {4, 40, 41, 0},
                  {5, 41, 42, -3}, {6, 42, 44, 0}, {7, 50, 52, 0}, {8, 52, 56, 0},  {9, 60, 60, 0}};
  for (const double longest_gap : {100.0, 10.0}) {
    const Transcript transcript = spell(path, pieces, 1, longest_gap);
    CHECK(transcript.text == "¿Qué? it's 5% –");
    std::vector<double> times;
    for (const Word& word : transcript.words) times.insert(times.end(), {word.start, word.end});
    CHECK(times == std::vector<double>{8, 11, 40, 44, 50, 56, 60, 61});
    CHECK(std::abs(transcript.words[0].confidence - std::exp(-1)) < 1e-12);
    CHECK(std::abs(transcript.words[1].confidence - std::exp(-1)) < 1e-12);
  }
}

}  // namespace asr::test
