#include "asr/decoder/language_model.h"

#include <map>
#include <numeric>
#include <set>

#include "asr/core/file.h"
#include "asr/core/random.h"
#include "asr/decoder/arpa.h"
#include "asr/decoder/tuning.h"
#include "support/catch.h"
#include "support/files.h"
#include "support/language.h"

namespace asr::test {
namespace {

using Gram = std::vector<std::string>;

// Returns random sentences whose words have very uneven frequencies, and each depend on the previous word.
Sentences random_text(int count, int seed) {
  Random random(seed);
  Sentences text(count);
  for (std::string& sentence : text) {
    for (Index left = 1 + random.below(7), word = 0; left > 0; --left) {
      word = (word % 3) + static_cast<Index>(std::exp(random.uniform(0, 5.5)));
      sentence += "w" + std::to_string(word) + " ";
    }
  }
  return text;
}

// A reference implementation of modified Kneser-Ney that follows Chen and Goodman's equations directly.
class TextbookModel {
 public:
  TextbookModel(const Sentences& text, std::size_t order) : discounts_(order + 1) {
    std::map<Gram, int> seen;
    for (const std::string& sentence : text) {
      Gram words{"<s>"};
      for (const std::string_view word : words_of(sentence)) words.emplace_back(word);
      words.emplace_back("</s>");
      for (auto end = words.begin() + 2; end <= words.end(); ++end) {
        for (Index length = 1; length <= std::min(static_cast<Index>(order), end - words.begin()); ++length)
          ++seen[Gram(end - length, end)];
      }
    }
    for (const auto& [gram, count] : seen) {
      if (gram.size() == order || gram[0] == "<s>") at(gram) = count;
      if (gram.size() > 1) ++at(Gram(gram.begin() + 1, gram.end()));
    }
    std::vector<std::map<int, double>> n(order + 1);
    for (const auto& [context, followers] : counts_) {
      for (const auto& [word, count] : followers) ++n[context.size() + 1][count];
    }
    for (std::size_t k = 1; k <= order; ++k) {
      const double y = n[k][1] / (n[k][1] + (2 * n[k][2]));
      discounts_[k] = {0, 1 - (2 * y * n[k][2] / n[k][1]), 2 - (3 * y * n[k][3] / n[k][2]),
                       3 - (4 * y * n[k][4] / n[k][3])};
    }
  }

  double probability(const Gram& before, const std::string& word) {
    double p = 1 / static_cast<double>(counts_[{}].size() + 1);
    for (std::size_t length = 0; length <= before.size() && length + 1 < discounts_.size(); ++length) {
      double total = 0;
      double mass = 0;
      for (const auto& [other, count] :
           counts_[Gram(before.end() - static_cast<Index>(length), before.end())]) {
        const double discount = discounts_[length + 1][std::min(count, 3)];
        total += count;
        mass += (discount * p) + (other == word ? count - discount : 0);
      }
      if (total > 0) p = mass / total;
    }
    return p;
  }

 private:
  int& at(const Gram& gram) { return counts_[Gram(gram.begin(), gram.end() - 1)][gram.back()]; }

  std::map<Gram, std::map<std::string, int>> counts_;
  std::vector<std::array<double, 4>> discounts_;
};

// Returns how far the next-word probabilities are from summing to 1, at worst, over every context in the
// sentences.
double largest_leak(const NgramTrie& model, const Sentences& sentences) {
  std::vector<double> totals;
  for (const std::string& sentence : sentences) {
    History history = model.sentence_start();
    const std::string ended = sentence + " </s>";
    for (const std::string_view word : words_of(ended)) {
      double& total = totals.emplace_back();
      for (WordId next = 0; next < model.words().size(); ++next) {
        History copy = history;
        total += std::pow(10.0, model.score(copy, next));
      }
      model.score(history, model.find(word));
    }
  }
  return largest_difference(totals, std::vector<double>(totals.size(), 1));
}

constexpr const char* small_arpa = R"(\data\
ngram 1=5
ngram 2=2
ngram 3=1

\1-grams:
-99 <s> -0.5
-1 </s>
-0.25 a -0.125
-2 b -0.0625
-4 c

\2-grams:
-0.75 <s> a -8
-0.375 a b -16

\3-grams:
-0.03125 a b c
\end\
)";

}  // namespace

TEST_CASE("Language model estimation matches the textbook modified Kneser-Ney equations",
          "[language-model]") {
  const Sentences text = random_text(600, 1);
  TextbookModel textbook(text, 3);
  const NgramTrie model = estimate(text, {.order = 3});
  for (const std::string& sentence : random_text(40, 2)) {
    Gram before{"<s>"};
    std::vector<double> expected;
    const std::string ended = sentence + "</s>";
    for (const std::string_view word : words_of(ended)) {
      expected.push_back(std::log10(textbook.probability(before, std::string(word))));
      before.emplace_back(word);
    }
    CHECK(largest_difference(word_scores(model, sentence), expected) < 1e-5);
  }
}

TEST_CASE("N-gram probabilities sum to one in every context, with any pruning and for tiny texts",
          "[language-model]") {
  const Sentences text = random_text(300, 1);
  const NgramTrie whole = estimate(text);
  const NgramTrie pruned = estimate(text, {.order = 5, .prune = {0, 1, 2}});
  const NgramTrie limited = estimate(text, {.prune = {0, 0, 1}, .most_words = 20});
  for (const NgramTrie* model : {&whole, &pruned, &limited})
    CHECK(largest_leak(*model, random_text(400, 1)) < 1e-5);
  CHECK(pruned.levels[1].size() < whole.levels[1].size() / 2);
  CHECK(limited.words().size() == 23);
  CHECK(limited.find("w1") != unknown_word);

  for (const Sentences& tiny :
       {Sentences{"yes"}, Sentences(9, "a b a b"), Sentences{"", "<s> no <unk> </s>", "yes"}})
    CHECK(largest_leak(estimate(tiny, {.order = 6}), {"yes no", "a b a b a"}) < 1e-5);
  CHECK(estimate({"yes"}, {.order = 6}).order() == 3);
  CHECK(error_of([] { estimate({"yes"}, {.prune = {0, 1}}); }) == Mentions{"prune less"});
}

TEST_CASE("A language model keeps its scores when written as ARPA, gzipped ARPA or compact",
          "[language-model]") {
  const Scratch folder;
  const NgramTrie model = estimate(random_text(300, 1), {.prune = {0, 0, 1}});
  write_arpa(model, folder / "m.arpa");
  write_arpa(model, folder / "m.arpa.gz");
  LanguageModel::write_compact(model, folder / "m.lm");
  CHECK(read_file(folder / "m.arpa.gz").starts_with("\x1F\x8B"));
  for (const char* name : {"m.arpa", "m.arpa.gz", "m.lm"}) {
    const LanguageModel stored(folder / name);
    for (const std::string& sentence : random_text(350, 1))
      REQUIRE(word_scores(stored.ngrams(), sentence) == word_scores(model, sentence));
    std::set<std::string> words{"<s>", "</s>", "<unk>"};
    stored.lexicon({}).for_each_word([&](std::string_view word) { words.emplace(word); });
    CHECK(words == std::set(model.words().begin(), model.words().end()));
  }
}

TEST_CASE("An ARPA model backs off as the format defines, even when a shorter n-gram is missing",
          "[language-model]") {
  const Scratch folder;
  const NgramTrie model = read_arpa(folder.write("m.arpa", small_arpa));
  LanguageModel::write_compact(model, folder / "m.lm");
  const LanguageModel compact(folder / "m.lm");
  for (const NgramModel* each : {static_cast<const NgramModel*>(&model), &compact.ngrams()}) {
    CHECK(word_scores(*each, "a b c") == std::vector{-0.75, -8.375, -0.03125, -1.0});
    CHECK(word_scores(*each, "b c z") == std::vector{-2.5, -4.0625, -100.0, -1.0});
    CHECK(word_scores(*each, "a b")[2] == -17.0625);
  }
}

TEST_CASE("A malformed ARPA file is refused, with the line number", "[language-model]") {
  const Scratch folder;
  const auto error_with = [&](const std::string& from, const std::string& to) {
    std::string text = small_arpa;
    return error_of(
        [&] { LanguageModel(folder.write("m.arpa", text.replace(text.find(from), from.size(), to))); });
  };
  CHECK(error_with("-0.25 a", "-0,25 a") == Mentions{"m.arpa:9", "-0,25"});
  CHECK(error_with("-0.25 a", "0.25 a") == Mentions{"m.arpa:9", "above 0"});
  CHECK(error_with("-4 c", "-4 a") == Mentions{"m.arpa:11", "twice"});
  CHECK(error_with("<s> a -8", "a b") == Mentions{"\"a b\" is listed twice"});
  CHECK(error_with("a b c", "a b") == Mentions{"m.arpa:18", "3 words"});
  CHECK(error_with("a b c", "a b d") == Mentions{"m.arpa:18", "\"d\""});
  CHECK(error_with("2=2", "2=3") == Mentions{"2 2-grams", "declares 3"});
  CHECK(error_with("-1 </s>", "-1 z") == Mentions{"no 1-gram </s>"});
  CHECK(error_with("\\end\\\n", "") == Mentions{"cut short"});
  CHECK(error_with("\\data\\", "data") == Mentions{"no ARPA file", "build a language model"});
}

TEST_CASE("A flipped bit anywhere in a compact language model is detected", "[language-model]") {
  const Scratch folder;
  const std::string intact = read_file(stored_file("words-v2.lm"));
  for (std::size_t at = 0; at < intact.size(); ++at) {
    CAPTURE(at);
    std::string damaged = intact;
    damaged[at] = static_cast<char>(damaged[at] ^ (1 << (at % 8)));
    REQUIRE(error_of([&] { LanguageModel(folder.write("m.lm", damaged)); }) == Mentions{"m.lm"});
  }
}

// The expected scores come from KenLM 0.3's Python module, run on the same file.
TEST_CASE("A compact language model of each format version opens with its weights, and can be tuned",
          "[language-model]") {
  const Scratch folder;
  const std::string path =
      folder.write("m.lm", read_file(stored_file(GENERATE("words-v1.lm", "words-v2.lm"))));
  const LanguageModel model(path);
  model.store_weights({2, 3});
  CHECK(LanguageModel(path).weights().value_or(LmWeights()).weight == 2);
  CHECK(largest_difference(word_scores(model.ngrams(), "ab c cab zz"),
                           std::vector{-0.47867507, -0.18708666, -0.91144204, -1.60206008, -0.78440017}) <
        1e-6);
  CHECK(model.weights().value_or(LmWeights{0, 0}).word_bonus == 1);
  CHECK(model.lexicon({}).child(Lexicon::root, 'c') != Lexicon::nowhere);
}

TEST_CASE("Tuned LM weights stay with their own model, and never modify an ARPA file", "[language-model]") {
  const Scratch folder;
  const NgramTrie model = read_arpa(folder.write("m.arpa", small_arpa));
  LanguageModel::write_compact(model, folder / "m.lm");
  for (const char* name : {"m.arpa", "m.lm"}) {
    CHECK_FALSE(LanguageModel(folder / name).weights().has_value());
    LanguageModel(folder / name).store_weights({1.25, -2}, true);
    const LanguageModel tuned(folder / name);
    CHECK(tuned.weights().value_or(LmWeights()).weight == 1.25);
    CHECK(tuned.is_closed());
    CHECK(word_scores(tuned.ngrams(), "a b c") == word_scores(model, "a b c"));
  }
  CHECK(read_file(folder / "m.arpa") == small_arpa);
  write_arpa(estimate({"another model"}), folder / "m.arpa");
  CHECK_FALSE(LanguageModel(folder / "m.arpa").weights().has_value());
}

TEST_CASE("LM weight tuning finds a minimum that lies off its initial grid", "[language-model]") {
  const LmWeights best = tune_weights([](const LmWeights& point) {
    const double distance = std::abs(point.weight - 3.6) + std::abs(point.word_bonus + 2.3);
    return ErrorRates{.words = {.insertions = std::llround(100 * distance)}};
  });
  CHECK(std::abs(best.weight - 3.6) < 0.13);
  CHECK(std::abs(best.word_bonus + 2.3) < 0.26);
}

}  // namespace asr::test
