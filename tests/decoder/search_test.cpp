// Compares the CTC and transducer searches with exhaustive search on small random models.

#include "asr/decoder/ctc_search.h"
#include "asr/selftest/case.h"
#include "support/catch.h"
#include "support/random_transducer.h"

namespace asr::test {

constexpr std::int32_t blank = RandomTransducer::blank;

TEST_CASE("Label looping matches frame-by-frame greedy transducer decoding, in fewer predictor steps",
          "[search]") {
  RandomTransducer model;
  const std::vector<std::int32_t> frames{30, 0, 1, 17, 4, 30};
  const auto results = search_transducer(model, frames, {});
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
      const Emission found = results[row][0].path.at(text.size());
      CHECK(found.first == frame);
      CHECK(std::abs(std::exp(found.log_probability) - softmax_at(logits, best)) < 1e-6);
      text.push_back(best);
    }
    CHECK(text_of(results[row][0].path) == text);
    longest = std::max(longest, std::ssize(text));
  }
  CHECK(longest > 10);
  CHECK(model.extensions == longest);
}

TEST_CASE("A wide transducer beam search finds the most likely text, which greedy search often misses",
          "[search]") {
  RandomTransducer model;
  const std::vector<std::int32_t> frames(40, 3);
  const auto greedy = search_transducer(model, frames, {});
  const auto wide = search_transducer(model, frames, {.beam = 64});
  int missed = 0;
  for (Index row = 0; row < std::ssize(frames); ++row) {
    Probabilities texts;
    model.enumerate(row, 0, frames[row], {}, 1, texts);
    CHECK(text_of(wide[row][0].path) == likeliest(texts));
    missed += text_of(greedy[row][0].path) != likeliest(texts) ? 1 : 0;
  }
  CHECK(missed > 5);
}

TEST_CASE("Transducer decoding ends even if the model never emits blank, and NaN logits are an error",
          "[search]") {
  RandomTransducer model;
  const std::vector<std::int32_t> frames{3};
  model.blank_bonus = -100;
  CHECK(std::ssize(search_transducer(model, frames, {})[0][0].path) == 3 * most_labels_a_frame);
  CHECK(std::ssize(search_transducer(model, frames, {.beam = 4})[0][0].path) <= 3 * most_labels_a_frame);
  model.blank_bonus = std::nanf("");
  for (const int beam : {1, 4})
    CHECK(error_of([&] { search_transducer(model, frames, {beam}); }) == Mentions{"NaN"});
}

TEST_CASE("A wide CTC beam search finds the most likely text, which greedy search often misses", "[search]") {
  constexpr Index frames = 6;
  int missed = 0;
  for (int trial = 0; trial < 40; ++trial) {
    const std::vector<float> logits = selftest::random_input(std::to_string(trial), {frames, 3}, 2).values;
    Probabilities texts;
    for (Index code = 0; code < 729; ++code) {
      Text text;
      double product = 1;
      for (Index t = 0, rest = code, before = blank; t < frames; ++t, before = rest % 3, rest /= 3) {
        const auto symbol = static_cast<std::int32_t>(rest % 3);
        product *= softmax_at(std::span(logits).subspan(3 * t, 3), symbol);
        if (symbol != blank && symbol != before) text.push_back(symbol);
      }
      texts[text] += product;
    }
    CHECK(text_of(search_ctc(logits, 3, {.beam = 64})[0].path) == likeliest(texts));
    missed += text_of(search_ctc(logits, 3, {})[0].path) != likeliest(texts) ? 1 : 0;
  }
  CHECK(missed > 5);
}

TEST_CASE("CTC beam search handles a recording that is hours long", "[search]") {
  std::vector<float> logits;
  for (int frame = 0; frame < 400'000; ++frame)
    logits.insert(logits.end(), {frame % 2 == 0 ? 30.0F : 0, frame % 2 == 1 ? 30.0F : 0, 0});
  CHECK(search_ctc(logits, 3, {.beam = 2})[0].path.size() == 400'000);
}

TEST_CASE("Word pieces are joined into words with timestamps", "[search]") {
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
