// Compares language model scores and beam search results with those of KenLM and DeepSpeech on the same
// files.

#include <nlohmann/json.hpp>

#include "asr/core/random.h"
#include "asr/data/npy.h"
#include "asr/decoder/language_model.h"
#include "asr/inference/search_plan.h"
#include "support/catch.h"
#include "support/expected.h"
#include "support/language.h"
#include "support/process.h"

namespace asr::test {
namespace {

using Json = nlohmann::json;

std::string fixture(const std::string& name) { return shared("deepspeech/fixtures/" + name); }

}  // namespace

TEST_CASE("Every language model format gives the same scores as KenLM", "[shared]") {
  const Json expected = Json::parse(read_file(fixture("expected/lm_scores.json")));
  REQUIRE(expected.size() == 10);
  for (const auto& [file, sentences] : expected.items()) {
    const LanguageModel model(fixture(file));
    for (const auto& [sentence, scores] : sentences.items()) {
      INFO(file << ": " << sentence);
      CHECK(largest_difference(word_scores(model.ngrams(), sentence), scores.get<std::vector<double>>()) <
            1e-5);
    }
  }
}

TEST_CASE("CTC beam search gives the same best transcripts as DeepSpeech's decoder", "[shared]") {
  int compared = 0;
  for (const Json& each : Json::parse(read_file(fixture("expected/beam_search.json")))) {
    if (each["beam_width"] != 100 || each.contains("hot_words")) continue;
    Arguments decode{"decode", "--alphabet", fixture("alphabet.txt"), "--beam",
                     "100",    "--logits",   fixture(each["probs"])};
    if (each.contains("scorer")) decode = decode + Arguments{"--lm", fixture(each["scorer"])};
    if (each.contains("alpha"))
      decode = decode + Arguments{"--lm-weight", each["alpha"].dump(), "--word-bonus", each["beta"].dump()};
    if (each["cutoff_prob"] != 1)
      decode = decode + Arguments{"--beam-mass", each["cutoff_prob"].dump(), "--beam-labels",
                                  each["cutoff_top_n"].dump()};
    CHECK(run_asr(decode).out == each["results"][0]["text"].get<std::string>() + "\n");
    ++compared;
  }
  CHECK(compared == 8);
}

TEST_CASE("A DeepSpeech scorer in bytes mode gives DeepSpeech's transcript and score", "[shared]") {
  const Json each = Json::parse(read_file(fixture("expected/beam_search.json"))).back();
  std::vector<float> logits = read_npy(fixture(each["probs"])).values;
  for (float& value : logits) value = std::log(value);
  const SearchPlan decoder({Bytes(), {}, 0.02},
                           {.beam = each["beam_width"],
                            .language_model = open_language_model(fixture(each["scorer"])),
                            .margin = 1000,
                            .most_labels = 256});
  const std::vector<ScoredPath> results = decoder.search_ctc(logits);
  CHECK(decoder.transcript(results).text == each["results"][0]["text"].get<std::string>());
  CHECK(std::abs(results[0].score - each["results"][0]["confidence"].get<double>()) < 0.05);
}

TEST_CASE("Every language model format works in beam search, and a DeepSpeech scorer finds its alphabet",
          "[shared]") {
  const Arguments decode{
      "decode", "--alphabet", fixture("alphabet.txt"), "--logits", fixture("expected/client_probs.npy"),
      "--lm"};
  for (const char* name :
       {"lm.arpa", "probing.binary", "trie.binary", "trie_q7_b5_a3.binary", "trie_q8_a255_v.binary"})
    CHECK(run_asr(decode + Arguments{fixture(std::string("lm/") + name)}).out == "one three seven\n");
  const Outcome toy = run_asr(
      {"lm", "score", "--model", stored_file("model-v1.safetensors"), "--lm", fixture("lm/lm.scorer")},
      "a\n");
  CHECK(toy.err == Mentions{"closed vocabulary; weight 0.75, word bonus 1.85", "only 3 of its "});
  const LanguageModel::Spellings wrong{"a", " ", "b"};
  CHECK(error_of([&] { LanguageModel(fixture("lm/lm.scorer")).lexicon({&wrong, 1}); }) ==
        Mentions{"lm.scorer", "another alphabet"});
}

TEST_CASE("Awkward language model files are read, or refused with an error that names them", "[shared]") {
  const std::string alphabet = shared("inputs/manifests/alphabet.txt");
  std::string sentences;
  std::vector<double> expected;
  for (const std::string& line : split(read_file(shared("inputs/lm/scores.tsv")), '\n')) {
    if (line.starts_with("sentence")) continue;
    sentences += split(line, '\t')[0] + "\n";
    expected.push_back(std::stod(split(line, '\t')[1]));
  }
  for (const ExpectedCase& each : expected_cases("lm/")) {
    const Outcome outcome = run_asr({"lm", "score", "--alphabet", alphabet, "--lm", each.file()}, sentences);
    INFO(each.path + "\n" + outcome.err);
    CHECK(each.is_named_by(outcome.err));
    CHECK(outcome.status == (each.outcome == "same" ? 0 : 1));
    std::vector<double> scores;
    for (const std::string& result : split(outcome.out, '\n')) scores.push_back(std::stod(result));
    if (each.outcome == "same") CHECK(largest_difference(scores, expected) < 1e-3);
  }
}

TEST_CASE("A truncated or damaged binary language model is refused, or read without leaving its bounds",
          "[shared]") {
  const Scratch folder;
  const LanguageModel::Spellings alphabet =
      split(" ,a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t,u,v,w,x,y,z,'", ',');
  const auto error_with = [&](const std::string& bytes) {
    return error_of([&] {
      const LanguageModel model(folder.write("damaged", bytes));
      model.lexicon({&alphabet, 1}).for_each_word([&](std::string_view word) {
        word_scores(model.ngrams(), "p i t t " + std::string(word));
      });
    });
  };
  Random random(1);
  for (const std::string& path : {fixture("lm/probing.binary"), fixture("lm/trie_a255.binary"),
                                  fixture("lm/lm.scorer"), stored_file("words-v1.lm")}) {
    CAPTURE(path);
    const std::string whole = read_file(path);
    for (const std::size_t size : {std::size_t{100}, whole.size() / 3, whole.size() - 9})
      CHECK(error_with(whole.substr(0, size)) == Mentions{"damaged: is cut short"});
    for (int trial = 0; trial < 100; ++trial) {
      std::string bytes = whole;
      for (int flips = 0; flips <= trial / 4; ++flips)
        bytes[random.below(trial < 4 ? 150 : std::ssize(bytes))] = static_cast<char>(random.below(256));
      const std::string error = error_with(bytes);
      REQUIRE((error == "no error" || error == Mentions{"damaged:"}));
    }
  }
}

}  // namespace asr::test
