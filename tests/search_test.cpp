// The searches, against exhaustive ones on small random models.

#include <map>

#include "asr/core/random.h"
#include "asr/decoder/ctc_search.h"
#include "asr/decoder/transducer_search.h"
#include "cases/case.h"
#include "support/catch.h"

namespace asr::test {
namespace {

using Text = std::vector<std::int32_t>;
using Probabilities = std::map<Text, double>;

constexpr std::int32_t blank = 2;

Text text_of(const Path& path) {
  Text text;
  for (const Emission& emission : path) text.push_back(emission.symbol);
  return text;
}

Text likeliest(const Probabilities& texts) {
  return std::ranges::max_element(texts, {}, &Probabilities::value_type::second)->first;
}

double probability(std::span<const float> logits, std::int32_t k) {
  return std::exp(logits[k]) / (std::exp(logits[0]) + std::exp(logits[1]) + std::exp(logits[2]));
}

// Its scores are a random function of the utterance, the frame and all the labels so far.
class RandomTransducer final : public TransducerScorer {
 public:
  float blank_bonus = 0.5;
  Index extensions = 0;

  std::vector<float> scores(Index utterance, Index frame, const Text& text) const {
    Random random = Random(utterance).fork(frame);
    for (const std::int32_t label : text) random = random.fork(label);
    return {random.uniform(-2, 2), random.uniform(-2, 2), random.uniform(-2, 2) + blank_bonus};
  }

  // Every path of up to 7 labels.
  // NOLINTNEXTLINE(misc-no-recursion)
  void enumerate(Index utterance, Index frame, Index frames, const Text& text, double so_far,
                 Probabilities& texts) const {
    if (frame == frames) {
      texts[text] += so_far;
      return;
    }
    const std::vector<float> logits = scores(utterance, frame, text);
    enumerate(utterance, frame + 1, frames, text, so_far * probability(logits, blank), texts);
    for (std::int32_t label = 0; label < blank && text.size() < 7; ++label) {
      Text longer = text;
      longer.push_back(label);
      enumerate(utterance, frame, frames, longer, so_far * probability(logits, label), texts);
    }
  }

  Index classes() const override { return 3; }
  State start() override { return std::make_shared<Text>(); }
  std::vector<State> extend(std::span<const Step> steps) override {
    ++extensions;
    std::vector<State> states;
    for (const Step& step : steps) {
      const auto text = std::make_shared<Text>(*static_cast<const Text*>(step.state.get()));
      text->push_back(step.label);
      states.push_back(text);
    }
    return states;
  }
  std::vector<float> logits(std::span<const Query> queries) override {
    std::vector<float> all;
    for (const Query& query : queries) {
      std::ranges::copy(scores(query.utterance, query.frame, *static_cast<const Text*>(query.state.get())),
                        std::back_inserter(all));
    }
    return all;
  }
};

}  // namespace

TEST_CASE("Label looping equals the frame-by-frame greedy search, in fewer predictor steps", "[search]") {
  RandomTransducer model;
  const std::vector<std::int32_t> frames{30, 0, 1, 17, 4, 30};
  const std::vector<Path> paths = search_transducer(model, frames, {});
  Index longest = 0;
  for (Index row = 0; row < std::ssize(frames); ++row) {
    Text text;
    for (Index frame = 0; frame < frames[row];) {
      const std::vector<float> logits = model.scores(row, frame, text);
      const auto best = static_cast<std::int32_t>(std::ranges::max_element(logits) - logits.begin());
      if (best == blank) {
        ++frame;
        continue;
      }
      const Emission found = paths[row].at(text.size());
      CHECK(found.first == frame);
      CHECK(std::abs(std::exp(found.log_probability) - probability(logits, best)) < 1e-6);
      text.push_back(best);
    }
    CHECK(text_of(paths[row]) == text);
    longest = std::max(longest, std::ssize(text));
  }
  CHECK(longest > 10);
  CHECK(model.extensions == longest);
}

TEST_CASE("A wide beam finds the transducer's likeliest text, which the greedy search often misses",
          "[search]") {
  RandomTransducer model;
  const std::vector<std::int32_t> frames(40, 3);
  const std::vector<Path> greedy = search_transducer(model, frames, {});
  const std::vector<Path> wide = search_transducer(model, frames, {.beam = 64});
  int missed = 0;
  for (Index row = 0; row < std::ssize(frames); ++row) {
    Probabilities texts;
    model.enumerate(row, 0, frames[row], {}, 1, texts);
    CHECK(text_of(wide[row]) == likeliest(texts));
    missed += text_of(greedy[row]) != likeliest(texts) ? 1 : 0;
  }
  CHECK(missed > 5);
}

TEST_CASE("A transducer that never says blank still ends, and NaN is an error", "[search]") {
  RandomTransducer model;
  const std::vector<std::int32_t> frames{3};
  model.blank_bonus = -100;
  CHECK(std::ssize(search_transducer(model, frames, {})[0]) == 3 * most_labels_a_frame);
  CHECK(std::ssize(search_transducer(model, frames, {.beam = 4})[0]) <= 3 * most_labels_a_frame);
  model.blank_bonus = std::nanf("");
  for (const int beam : {1, 4})
    CHECK(error_of([&] { search_transducer(model, frames, {beam}); }) == Mentions{"NaN"});
}

TEST_CASE("A wide beam finds CTC's likeliest text, which the greedy search often misses", "[search]") {
  constexpr Index frames = 6;
  int missed = 0;
  for (int trial = 0; trial < 40; ++trial) {
    const std::vector<float> logits = cases::random_input(std::to_string(trial), {frames, 3}, 2).values;
    Probabilities texts;
    for (Index code = 0; code < 729; ++code) {
      Text text;
      double product = 1;
      for (Index t = 0, rest = code, before = blank; t < frames; ++t, before = rest % 3, rest /= 3) {
        const auto symbol = static_cast<std::int32_t>(rest % 3);
        product *= probability(std::span(logits).subspan(3 * t, 3), symbol);
        if (symbol != blank && symbol != before) text.push_back(symbol);
      }
      texts[text] += product;
    }
    CHECK(text_of(search_ctc(logits, 3, {.beam = 64})) == likeliest(texts));
    missed += text_of(search_ctc(logits, 3, {})) != likeliest(texts) ? 1 : 0;
  }
  CHECK(missed > 5);
}

TEST_CASE("A beam search takes a recording of hours", "[search]") {
  std::vector<float> logits;
  for (int frame = 0; frame < 400'000; ++frame)
    logits.insert(logits.end(), {frame % 2 == 0 ? 30.0F : 0, frame % 2 == 1 ? 30.0F : 0, 0});
  CHECK(search_ctc(logits, 3, {.beam = 2}).size() == 400'000);
}

TEST_CASE("Word pieces make words, with their times", "[search]") {
  const std::vector<std::string> pieces{"", " se", "ven", " ", "t", " to be"};
  const Transcript transcript = spell(
      {{1, 2, 3, std::log(0.25)}, {0, 3, 4, -9}, {2, 5, 6, 0}, {3, 7, 8, 0}, {4, 8, 9, 0}, {5, 9, 10, 0}},
      pieces, 0.5);
  CHECK(transcript.text == "seven t to be");
  CHECK(transcript.words[0].start == 1);
  CHECK(transcript.words[0].end == 3);
  CHECK(std::abs(transcript.words[0].confidence - 0.5) < 1e-12);
  CHECK(transcript.words[1].start == 4);
}

}  // namespace asr::test
