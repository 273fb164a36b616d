#include "asr/core/random.h"
#include "asr/core/words.h"
#include "asr/decoder/error_rate.h"
#include "asr/decoder/greedy.h"
#include "support/catch.h"

namespace asr::test {
namespace {

// Greedily decodes a path written as one character per frame, with "_" for the blank. The best class has
// probability 1/2, or 1/3 if it is written as a capital.
Transcript decode(std::string_view path) {
  const std::vector<std::string> symbols{" ", "a", "é"};
  std::vector<float> logits;
  for (const char frame : path) {
    const std::size_t first = logits.size();
    logits.resize(first + 4);
    logits[first + (std::string_view(" ae_.AE").find(frame) % 4)] =
        std::log(frame == 'A' || frame == 'E' ? 1.5F : 3.0F);
  }
  return ctc_greedy(logits, symbols, 0.5);
}

std::vector<Index> edits(std::string_view reference, std::string_view hypothesis) {
  ErrorRates rates;
  rates.add(reference, hypothesis);
  return {rates.words.substitutions, rates.words.deletions, rates.words.insertions};
}

// The reference edit distance, from the full table. Returns the fewest edits, and the fewest substitutions
// among those alignments.
std::pair<Index, Index> textbook_edits(const std::vector<std::string_view>& said,
                                       const std::vector<std::string_view>& got) {
  using Cost = std::pair<Index, Index>;
  std::vector table(said.size() + 1, std::vector<Cost>(got.size() + 1));
  for (Index i = 0; i <= std::ssize(said); ++i) {
    for (Index j = 0; j <= std::ssize(got); ++j) {
      table[i][j] = {i + j, 0};
      if (i == 0 || j == 0) continue;
      const Index differs = said[i - 1] == got[j - 1] ? 0 : 1;
      table[i][j] = std::min({Cost{table[i - 1][j - 1].first + differs, table[i - 1][j - 1].second + differs},
                              Cost{table[i - 1][j].first + 1, table[i - 1][j].second},
                              Cost{table[i][j - 1].first + 1, table[i][j - 1].second}});
    }
  }
  return table.back().back();
}

}  // namespace

TEST_CASE("Edit counts of long texts match the full Levenshtein table at any error rate", "[decoder]") {
  Random random(1);
  for (int trial = 0; trial < 24; ++trial) {
    CAPTURE(trial);
    const Index vocabulary = std::array{1, 2, 4, 26}.at(trial % 4);
    const Index percent_wrong = std::array{0, 10, 90}.at(trial % 3);
    const auto word = [&] { return std::string{static_cast<char>('a' + random.below(vocabulary)), ' '}; };
    std::string reference;
    std::string hypothesis;
    for (Index i = 0, count = 60 + random.below(200); i < count; ++i) {
      const std::string said = word();
      reference += said;
      const bool in_gap = trial >= 12 && i > 20 && i < 110;
      for (Index left = random.below(3); left > 0 && random.below(100) < percent_wrong; --left)
        hypothesis += word();
      if (!in_gap && random.below(100) >= percent_wrong) hypothesis += said;
    }
    if (trial >= 18) std::swap(reference, hypothesis);

    ErrorRates rates;
    const Edits words = rates.add(reference, hypothesis);
    REQUIRE(std::pair(words.total(), words.substitutions) ==
            textbook_edits(words_of(reference), words_of(hypothesis)));
    REQUIRE(rates.characters.edits ==
            textbook_edits(characters_of(reference), characters_of(hypothesis)).first);
    REQUIRE(std::ssize(word_errors(reference, hypothesis)) == words.total());
  }
}

TEST_CASE("Greedy CTC decoding merges repeats, and then drops blanks", "[decoder]") {
  CHECK(decode("aa_aee").text == "aaé");
  CHECK(decode(" _ a _ e  ").text == "a é");
  CHECK(decode("__ _").words.empty());
  CHECK(decode("").text.empty());
  CHECK(error_of([] { ctc_greedy(std::vector{std::nanf("")}, {}, 1); }) == Mentions{"NaN"});
}

TEST_CASE("Words get timestamps from their frames, and a confidence from their peak probabilities",
          "[decoder]") {
  const std::vector<Word> words = decode("_Aa_E_ _e").words;
  REQUIRE(words.size() == 2);
  CHECK(words[0].text == "aé");
  CHECK(std::vector{words[0].start, words[0].end, words[1].start, words[1].end} ==
        std::vector{0.5, 2.5, 4.0, 4.5});
  CHECK(std::abs(words[0].confidence - std::sqrt(1.0 / 6)) < 1e-6);
}

TEST_CASE("Word errors are counted as substitutions, deletions and insertions", "[decoder]") {
  CHECK(edits("a b c", "a b c") == std::vector<Index>{0, 0, 0});
  CHECK(edits("k i t t e n", "s i t t i n g") == std::vector<Index>{2, 0, 1});
  CHECK(edits("s a t u r d a y", "s u n d a y") == std::vector<Index>{1, 2, 0});
  CHECK(edits("a b", "b c") == std::vector<Index>{0, 1, 1});
  CHECK(edits("a b", "") == std::vector<Index>{0, 2, 0});
  CHECK(edits("", "a") == std::vector<Index>{0, 0, 1});
}

TEST_CASE("WER and CER are totals over the corpus, and CER counts code points", "[decoder]") {
  ErrorRates rates;
  rates.add("да нет да", "да нет да");
  rates.add("ß", "s");
  CHECK(rates.utterances == 2);
  CHECK(rates.words.rate() == 0.25);
  CHECK(rates.characters.rate() == 0.1);
}

}  // namespace asr::test
