// How text is normalised before errors are counted.

#include <nlohmann/json.hpp>

#include "asr/decoder/error_rate.h"
#include "asr/importers/load_model.h"
#include "asr/importers/pinned_files.h"
#include "asr/inference/scoring.h"
#include "asr/models/model.h"
#include "support/catch.h"
#include "support/hub.h"
#include "support/speech.h"

namespace asr::test {
namespace {

// The stored model, respelt so that it writes the tones a, b and c as "A", "b" and a full stop.
std::string write_punctuating_model(const Scratch& folder) {
  StoredModel stored = load_model(stored_file("model-v1.safetensors"));
  const std::u32string symbols = U" Ab.";
  stored.description.vocabulary = Alphabet(symbols);
  stored.description.text_rules = TextRules::for_symbols(symbols);
  Context host;
  Model(host, stored).save(host, folder / "prose.safetensors", {});
  return folder / "prose.safetensors";
}

}  // namespace

TEST_CASE("The English and basic normalisers give Whisper's text, and jiwer's WER", "[scoring]") {
  const auto stored = nlohmann::json::parse(read_file(stored_file("scoring.json")));
  const auto spellings = stored["spellings"].get<SpellingTable>();
  std::vector<std::string> texts;
  for (const nlohmann::json& row : stored["cases"]) {
    const auto line = row[0].get<std::string>();
    texts.push_back(normalize_english(line, spellings));
    CHECK(texts.back() == row[1].get<std::string>());
    CHECK(normalize_basic(line) == row[2].get<std::string>());
  }
  ErrorRates rates;
  for (std::size_t i = 1; i < texts.size(); ++i) rates.add(texts[i - 1], texts[i]);
  CHECK(std::abs(rates.words.rate() - stored["wer"].get<double>()) < 1e-12);
}

TEST_CASE("Standard scoring ignores case and punctuation only where a model writes prose", "[scoring]") {
  ModelDescription model = load_model(stored_file("model-v1.safetensors")).description;
  const auto scored = [&](const std::u32string& symbols, TextRules::Style style) {
    model.vocabulary = Alphabet(symbols);
    model.text_rules = TextRules::for_symbols(symbols);
    model.text_rules.style = style;
    const Scoring scoring = standard_scoring(model);
    return scoring.reference("It's so-so, Zoë.") + "|" + scoring.hypothesis("It's so-so.");
  };
  CHECK(scored(U"aA'-,.", TextRules::Style::standard) == "it's so so zoë|it's so so");
  CHECK(scored(U"aA'-,.", TextRules::Style::off) == "it's so so zoë|it's so so");
  CHECK(scored(U"aA.", TextRules::Style::turkish) == "ıts so so zoë|ıts so so");
  CHECK(scored(U"a'-", TextRules::Style::standard) == "it's so-so zoë|It's so-so.");
  CHECK(scored(U"aA?:", TextRules::Style::off) == "It's so-so, Zoë.|It's so-so.");
}

TEST_CASE("Case and punctuation are errors only in verbatim scoring", "[scoring]") {
  const Scratch folder;
  const std::string model = write_punctuating_model(folder);
  folder.write("clip.wav", wav_bytes(speak("ab bac")));  // "Ab bA."
  const auto listing = [&](const std::string& text) {
    return folder.write("set.csv", "wav_filename,transcript\nclip.wav," + text + "\n");
  };
  const auto eval = [&](const std::string& text, const Arguments& more = {}) {
    return run_asr(Arguments{"eval", "--model", model, "--manifest", listing(text)} + more).out;
  };
  CHECK(eval("ab ba") == Mentions{"WER 0.00%", "CER 0.00%", "standard scoring"});
  CHECK(eval("AB; ba!") == Mentions{"WER 0.00%"});
  CHECK(eval("ab žluť") == Mentions{"WER 50.00%"});
  CHECK(eval("Ab bA", {"--scoring", "verbatim"}) == Mentions{"WER 50.00%", "verbatim scoring"});
  CHECK(eval("(aside) ab ba", {"--scoring", "basic", "--json"}) ==
        Mentions{R"("wer":0.0,)", R"("scoring":"basic")"});

  const std::string dev = listing("Ab. bA");
  run_asr({"lm", "build", folder.write("text.txt", "b bb\n"), "--out", folder / "m.lm"});
  CHECK(run_asr({"lm", "tune", "--model", model, "--manifest", dev, "--lm", folder / "m.lm", "--beam", "2"})
            .out == Mentions{"from 0.00% greedy, standard scoring"});
  const Outcome trained = run_asr(
      {"train", "--init", model, "--train", dev, "--dev", dev, "--max-steps", "1", "--out", folder / "run"});
  const std::size_t start = trained.err.find("before training");
  REQUIRE(start != std::string::npos);
  CHECK(trained.err.substr(start, trained.err.find('\n', start) - start) == Mentions{"dev WER 0.0%"});
}

TEST_CASE("English scoring downloads its spelling table once, and fails without it", "[scoring]") {
  const Scratch folder;
  folder.write("clip.wav", wav_bytes(speak("ab cab")));
  const Arguments eval =
      with_model("eval") +
      Arguments{"--scoring", "english", "--manifest",
                folder.write("set.csv", "wav_filename,transcript\nclip.wav,Um... ab taxi!\n")};
  Hub hub(folder / "hub", spelling_table_source);
  const Outcome without = run_asr(eval);
  CHECK(without.status == 1);
  CHECK(without.out.empty());
  CHECK(without.err == Mentions{"spelling table", "openai/whisper-tiny"});

  folder.write("hub/normalizer.json", R"({"taxi": "cab"})");
  CHECK(run_asr(eval).out == Mentions{"WER 0.00%", "in 2 words", "english scoring"});
  CHECK(hub.requests() == Mentions{"GET normalizer.json"});
  CHECK(run_asr(eval).out == Mentions{"WER 0.00%"});
  CHECK(hub.requests().empty());
}

}  // namespace asr::test
