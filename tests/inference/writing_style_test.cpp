// Hot words, language models and forced alignment, with models that write case and punctuation.

#include <numbers>
#include <numeric>
#include <set>

#include "alignment/letter_path.h"
#include "asr/core/words.h"
#include "asr/decoder/arpa.h"
#include "asr/decoder/language_model.h"
#include "asr/importers/load_model.h"
#include "asr/inference/search_plan.h"
#include "asr/models/model.h"
#include "asr/models/recognizer.h"
#include "support/catch.h"
#include "support/language.h"
#include "support/speech.h"

namespace asr::test {
namespace {

// Word pieces in both cases, with punctuation.
SearchTarget written_target() {
  std::vector<std::string> pieces{" An", " an", "na", " Bo", " bo", "b.", "n-", " ¿"};
  for (const std::string_view character : characters_of(" abnosëABNOSË.,?¿'’-"))
    pieces.emplace_back(character);
  const Vocabulary vocabulary{Tokens(pieces)};
  return {vocabulary, TextRules::for_symbols(vocabulary.characters()), 0.08};
}

// What the language model and hot words add to the score of a whole text.
double added_score(const SearchOptions& options, std::string_view text,
                   const SearchTarget& target = written_target()) {
  const SearchPlan plan(target, options);
  WordScorer::State state = plan.words().start();
  double total = 0;
  for (const std::int32_t label : target.vocabulary.encode(text)) {
    const double bound =
        plan.words().ends_word(label) ? plan.words().max_gain(state) : plan.words().max_gain_within_word();
    const double gain = plan.words().advance(state, label);
    CHECK(gain <= bound + 1e-4);
    total += gain;
  }
  return total + plan.words().finish(state);
}

double sentence_score(const NgramModel& model, const std::string& sentence) {
  const std::vector<double> log10s = word_scores(model, sentence);
  return std::numbers::ln10 * std::accumulate(log10s.begin(), log10s.end(), 0.0);
}

// A stored model whose labels are renamed.
Recognizer with_alphabet(Context& ctx, const std::string& model, const std::u32string& symbols,
                         const Scratch& folder) {
  StoredModel stored = load_model(stored_file(model));
  stored.description.vocabulary = Alphabet(symbols);
  stored.description.text_rules = TextRules::for_symbols(symbols);
  Model(ctx, stored).save(ctx, folder / "renamed.safetensors");
  return {ctx, folder / "renamed.safetensors"};
}

// Audio for the tiny random Parakeet model, which writes something for any sound.
std::vector<float> rising_tone() {
  std::vector<float> samples(48000);
  for (int i = 0; i < std::ssize(samples); ++i)
    samples[i] = static_cast<float>(std::sin((0.05 * i) + (2e-5 * i * i)) * ((i * 17) % 101) / 101);
  return samples;
}

}  // namespace

TEST_CASE("A hot phrase matches in any case and with any punctuation, and its own capitals score most",
          "[search]") {
  struct Row {
    const char* phrase;
    const char* text;
    double boost;
  };
  for (const auto& [phrase, text, boost] : std::vector<Row>{{"anna", " anna", 10},
                                                            {"anna", " Anna,", 10},
                                                            {"anna", " ¿ANNA? Anna's.", 20},
                                                            {"anna", " Annas banana Ann", 0},
                                                            {"noë", " NOË.", 10},
                                                            {"Anna", " Anna.", 13},
                                                            {"Anna", " anna.", 10},
                                                            {"ANNA", " Anna", 10},
                                                            {"ann bob", " Ann, Bob.", 10},
                                                            {"ann bob", " Ann-Bob", 10},
                                                            {"ann-bob", " Ann Bob", 10},
                                                            {"ann bob", " Ann, no, Bob.", 0},
                                                            {"O'Ban", " O’Ban,", 13}}) {
    CAPTURE(phrase, text);
    CHECK(std::abs(added_score({.hot_words = {{phrase, 10}}}, text) - boost) < 1e-4);
  }
  for (const char* phrase : {"zoë", "?"})
    CHECK(error_of([&] { added_score({.hot_words = {{phrase}}}, "a"); }) == Mentions{"cannot be spelt"});
}

TEST_CASE("With word pieces, the default boost grows with a phrase's length, up to that of other models",
          "[search]") {
  const ModelDescription model = load_model(stored_file("parakeet/tdt")).description;
  const SearchTarget pieces{model.vocabulary, model.text_rules, 0.08};
  for (const auto& [phrase, boost] : {std::pair{"bee", 2.4}, {"café", 3.2}, {"a bad cab a bee", 10.0}})
    CHECK(std::abs(added_score({.hot_words = {{phrase}}}, phrase, pieces) - boost) < 1e-4);
  CHECK(std::abs(added_score({.hot_words = {{"bee", 10}}}, "bee", pieces) - 10) < 1e-4);
  CHECK(std::abs(added_score({.hot_words = {{"bob"}}}, "bob") - 10) < 1e-4);
}

TEST_CASE("A language model scores a cased and punctuated text in the form that its own words have",
          "[search]") {
  struct Row {
    Sentences training;
    const char* seen;
  };
  const Scratch folder;
  for (const auto& [training, seen] :
       std::vector<Row>{{{"anna bob's ann", "no noë", "bob no"}, "anna no ann bob bob's noë"},
                        {{"ANNA BOB'S ANN", "NO NOË", "BOB NO"}, "ANNA NO ANN BOB BOB'S NOË"},
                        {{"Anna Bob's Ann", "no Noë", "bob no"}, "Anna no Ann bob Bob's Noë"},
                        {{"anna bob's ann-bob", "no noë"}, "anna no ann-bob bob's noë"},
                        {{"Anna, 'no' Ann-bob.", "¿Bob's Noë?"}, "Anna, 'no' Ann-bob. ¿Bob's Noë?"}}) {
    CAPTURE(seen);
    const NgramTrie ngrams = estimate(training, {.order = 2});
    write_arpa(ngrams, folder / "words.arpa");
    for (const bool closed : {false, true}) {
      const SearchOptions options{.language_model = open_language_model(folder / "words.arpa"),
                                  .lm_weight = 1,
                                  .word_bonus = 0,
                                  .closed_vocabulary = closed};
      CHECK(std::abs(added_score(options, " Anna, 'no' Ann-bob. ¿Bob's Noë?") -
                     sentence_score(ngrams, seen)) < 1e-3);
    }
  }

  // A closed vocabulary admits a hot word in any form.
  write_arpa(estimate({"no anna"}, {.order = 2}), folder / "words.arpa");
  SearchOptions closed{.language_model = open_language_model(folder / "words.arpa"),
                       .closed_vocabulary = true};
  CHECK(std::isinf(added_score(closed, " No, Bob.")));
  closed.hot_words = {{"bob"}};
  CHECK(std::isfinite(added_score(closed, " No, Bob.")));
}

TEST_CASE("For alignment, word pieces are split into plain letters that share their frames", "[alignment]") {
  const SearchTarget target = written_target();
  const TextRules plain{.punctuation = ""};
  const Alphabet letters = letters_of(target.vocabulary, plain);
  CHECK(encode_utf8({letters.symbols().data(), letters.symbols().size()}) == " abnosë");
  const Path pieces{{7, 0, 1, 0}, {3, 2, 6, 0}, {5, 6, 9, 0}, {0, 20, 20, 0}};  // " ¿", " Bo", "b.", " An"
  const LetterPath split(pieces, target.vocabulary.spellings(), letters, plain);
  CHECK(split.written == std::vector<std::string>{" ", "¿ ", "B", "o", "b.", " ", "A", "n"});
  const Transcript words = spell(split.path, letters.spellings(), 1);
  REQUIRE(words.text == "bob an");
  CHECK(std::pair(words.words[0].start, words.words[0].end) == std::pair(2.0, 9.0));
  CHECK(std::pair(split.path[3].first, split.path[3].end) == std::pair<Index, Index>(4, 6));
}

TEST_CASE("A transducer aligns a text whose case and punctuation differ from its own", "[alignment]") {
  const Scratch folder;
  Context ctx(Device::cpu());
  const Recognizer recognizer = with_alphabet(ctx, "transducer-v1.safetensors", U"x Ab.", folder);

  ToneRecording recording;
  recording.say("abc bab aba bac");
  const Transcript heard = recognizer.transcribe(recording.samples);
  REQUIRE(heard.text == "Ab. bAb AbA bA.");
  const Transcript aligned = recognizer.align(recording.samples, "“aB” BAB, aba – Ba!");
  REQUIRE(aligned.words.size() == 4);
  for (std::size_t i = 0; i < 4; ++i) {
    CHECK(aligned.words[i].match == Word::Match::matched);
    CHECK(std::pair(aligned.words[i].start, aligned.words[i].end) ==
          std::pair(heard.words[i].start, heard.words[i].end));
  }
  CHECK(aligned.untranscribed.empty());
}

TEST_CASE("A Parakeet TDT takes hot words in any case, and a language model that was built from prose",
          "[search]") {
  const std::string model = stored_file("parakeet/tdt");
  Context ctx(Device::cpu());
  const Recognizer recognizer(ctx, model);
  const auto bare_words = [&](const SearchOptions& options) {
    const std::string text =
        TextRules().normalize(recognizer.with_search(options).transcribe(rising_tone()).text);
    const std::vector<std::string_view> words = words_of(text);
    return std::set<std::string>(words.begin(), words.end());
  };
  CHECK_FALSE(bare_words({.beam = 16}).contains("bee"));
  for (const char* phrase : {"bee", "Bee", "BEE"})
    CHECK(bare_words({.hot_words = {{phrase, 10}}}).contains("bee"));

  const Scratch folder;
  const std::string path = folder / "words.arpa";
  REQUIRE(run_asr({"lm", "build", "-", "--model", model, "--out", path}, "Bad cab, a bee.\n").status == 0);
  const std::set<std::string> known{"a", "bad", "bee", "cab"};
  const auto language_model = open_language_model(path);
  for (const std::string& word : known) CHECK(language_model->ngrams().find(word) != unknown_word);
  CHECK(recognizer.with_search({.language_model = language_model}).notes().back() == Mentions{"weight 0.1,"});
  const std::set<std::string> heard =
      bare_words({.language_model = language_model, .word_bonus = 10, .closed_vocabulary = true});
  CHECK_FALSE(heard.empty());
  CHECK(std::ranges::includes(known, heard));
}

TEST_CASE("A TDT's alignment of its own transcript has the same times and durations", "[alignment]") {
  const Scratch folder;
  Context ctx(Device::cpu());
  // The random model writes only labels 3, 7 and 35, so one of them becomes the space.
  std::u32string symbols(40, U' ');
  std::iota(symbols.begin(), symbols.end(), U'а');
  symbols[0] = U'.';
  symbols[3] = U'B';
  symbols[7] = U' ';
  symbols[35] = U'f';
  const Recognizer recognizer = with_alphabet(ctx, "parakeet/tdt", symbols, folder);
  const Transcript heard = recognizer.transcribe(rising_tone());
  const Transcript aligned =
      recognizer.align(rising_tone(), TextRules().in_case(heard.text, TextRules::Case::upper) + "!");
  REQUIRE(heard.words.size() > 1);
  REQUIRE(aligned.words.size() == heard.words.size());
  for (std::size_t i = 0; i < heard.words.size(); ++i) {
    CHECK(aligned.words[i].match == Word::Match::matched);
    CHECK(std::pair(aligned.words[i].start, aligned.words[i].end) ==
          std::pair(heard.words[i].start, heard.words[i].end));
  }
}

}  // namespace asr::test
