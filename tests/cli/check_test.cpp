// asr check, and the same check at the start of asr train.

#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/process.h"
#include "support/tones.h"

namespace asr::test {
namespace {

using Json = nlohmann::json;

std::string text_rules_of(const std::string& model) { return run_asr({"info", model}).out; }

}  // namespace

TEST_CASE("Check describes a corpus, lists every skipped row, and finds shared recordings", "[check]") {
  const Scratch folder;
  folder.write("one.wav", wav_bytes(speak("ab c")));  // 0.72 s
  folder.write("copy.wav", wav_bytes(speak("ab c")));
  folder.write("two.wav", wav_bytes(speak("aaaaaaaaaa"), 8000));  // 2.88 s
  folder.write("flat.wav", wav_bytes(std::vector<float>(4000)));
  std::string rows = "wav_filename,transcript\none.wav,\"Ab, #!\"\ntwo.wav,bä\nflat.wav,z\none.wav,?\n";
  for (int i = 0; i < 30; ++i) rows += "lost.wav,q\n";
  const Arguments check{"check", folder.write("train.csv", rows), "--test",
                        folder.write("test.csv", "wav_filename,transcript\nflat.wav,BÄ\ncopy.wav,x\n")};

  const Outcome text = run_asr(check + Arguments{"--write-alphabet", folder / "letters.txt"});
  CHECK(text.status == 1);
  CHECK(text.out == Mentions{"2 kept, 0.00 hours (3.6 s); 32 skipped", "2 to 4 s        1  #",
                             "1 at 8000 Hz, mono (under", "2 'b' (U+0062)",
                             "train.csv:4: " + (folder / "flat.wav: the recording is silent"),
                             "train.csv:5: the transcript is empty",
                             "train.csv:35: ", "test.csv:3 is the recording of " + (folder / "train.csv:2")});
  CHECK(text.err == Mentions{"94% of the rows are skipped"});
  CHECK(read_file(folder / "letters.txt").ends_with("\n \n\\#\na\nb\nä\n"));

  const Json report =
      Json::parse(run_asr(check + Arguments{"--json", "--alphabet", folder / "letters.txt"}).out);
  CHECK(report["kept"][0] == Json{{"audio", folder / "one.wav"},
                                  {"text", "ab #"},
                                  {"duration", 0.72},
                                  {"file", folder / "train.csv"},
                                  {"line", 2}});
  CHECK(report["kept"].size() == 4);
  CHECK(report["skipped"].size() == 32);
  CHECK(report["skipped"][2].dump() == Mentions{"\"line\":6", "lost.wav"});
  CHECK(std::abs((report["hours"].get<double>() * 3600) - 4.57) < 1e-9);
  CHECK(report["sets"][0]["characters"] == Json{{" ", 1}, {"#", 1}, {"a", 1}, {"b", 2}, {"ä", 1}});
  CHECK(report["sets"][1]["shared_transcripts"] == 1);
  REQUIRE(report["shared"].size() == 1);
  CHECK(report["shared"][0]["earlier"]["line"] == 2);

  CHECK(run_asr(check + Arguments{"--max-seconds", "1"}).out == Mentions{"two.wav: is too long", "1 kept"});
  CHECK(run_asr(check + Arguments{"--write-alphabet", folder / "test.csv"}).status == 2);
  CHECK(run_asr({"check"}).status == 2);
}

TEST_CASE("Training refuses to skip a large share unless it is told to", "[check]") {
  const Scratch folder;
  std::string lost = "wav_filename,transcript\n";
  for (int i = 0; i < 30; ++i) lost += "lost.wav,a\n";
  const Arguments train{"train",
                        "--config",
                        write_tone_project(folder),
                        "--max-steps",
                        "1",
                        "--out",
                        folder / "run",
                        "--train",
                        (folder / "train.csv,") + folder.write("lost.csv", lost),
                        "--train",
                        folder / "dev.csv"};
  const Outcome refused = run_asr(train);
  CHECK(refused.status == 1);
  CHECK(refused.err == Mentions{"lost.csv:2: ", "30 of its 86 rows", "0.35 (--max-skipped-share)"});
  CHECK_FALSE(std::filesystem::exists(folder / "run/checkpoint.safetensors"));

  const Outcome told = run_asr(train + Arguments{"--max-skipped-share", "0.35"});
  CHECK(told.status == 0);
  CHECK(told.err == Mentions{"train: 56 utterances", "dev: 8 of its recordings are also trained on"});
  CHECK(run_asr({"train", "--config", folder / "run/config.toml", "--out", folder / "run"}).err ==
        Mentions{"train: 56 utterances", "has finished"});
}

TEST_CASE("The normalisation is stored in the model, and its language model shares it", "[check]") {
  const Scratch folder;
  folder.write("clip.wav", wav_bytes(speak("abcabcabc")));
  const std::string rows = folder.write("rows.csv", "wav_filename,transcript\nclip.wav,\"IRMAK, İz\"\n");
  const auto train = [&](const std::string& name, const Arguments& more) {
    return run_asr(Arguments{"train", "--train", rows, "--dev", rows, "--arch",
                             stored_file("tones-network.toml"), "--max-steps", "1", "--out", folder / name} +
                   more)
        .err;
  };
  const auto words_for = [&](const Arguments& more) {
    run_asr(Arguments{"lm", "build", rows, "--force", "--out", folder / "words.arpa"} + more);
    return read_file(folder / "words.arpa");
  };
  CHECK(train("turkish", {}) == Mentions{"Turkish casing", "\" aikmrzı\""});
  CHECK(text_rules_of(folder / "turkish") == Mentions{"\"style\":\"turkish\""});
  CHECK(words_for({"--model", folder / "turkish"}) == Mentions{"ırmak iz"});
  CHECK(words_for({}) == Mentions{"ırmak iz"});
  CHECK(words_for({"--normalize", "standard"}) == Mentions{"irmak iz"});

  CHECK(train("off", {"--normalize", "off"}) == Mentions{"\" ,AIKMRzİ\""});
  CHECK(words_for({"--model", folder / "off"}) == Mentions{"IRMAK, İz"});
  CHECK(run_asr({"eval", "--model", folder / "off", "--manifest", rows, "--worst", "1"}).out ==
        Mentions{"said: IRMAK, İz"});
  CHECK(train("off", {}) == Mentions{"differs in its text normalization"});
}

TEST_CASE("Segments of one recording are trained on, decoded, aligned and scored apart", "[check]") {
  const Scratch folder;
  std::vector<float> samples = speak("ab c");
  const std::vector<float> second = speak("cb a");
  samples.insert(samples.end(), second.begin(), second.end());
  folder.write("data/talk.wav", wav_bytes(samples));
  folder.write("data/wav.scp", "talk talk.wav\n");
  folder.write("data/segments", "../first talk 0 0.72\nsecond talk 0.72 1.44\n");
  folder.write("data/text", "../first ab c\nsecond cb a\n");
  const Arguments given{"--model", stored_file("model-v1.safetensors"), "--manifest", folder / "data"};

  CHECK(run_asr(Arguments{"eval"} + given).out == Mentions{"WER 0.00%", "2 utterances"});
  for (const std::string command : {"decode", "align"}) {
    REQUIRE(run_asr(Arguments{command, "--format", "json", "--out", folder / command} + given).status == 0);
    CHECK(std::filesystem::exists(folder / (command + "/.._first.json")));
    const Json result = Json::parse(read_file(folder / (command + "/second.json")));
    CHECK(result.dump() ==
          Mentions{"\"text\":\"cb a\"", "\"offset\":0.72", "\"duration\":0.72", "\"id\":\"second\""});
    CHECK(std::abs(result["words"][0]["start"].get<double>() - 0.72 - tone_seconds) < 0.1);
  }
  CHECK(run_asr({"train", "--init", given[1], "--train", given[3], "--dev", given[3], "--epochs", "1",
                 "--out", folder / "run"})
            .out == Mentions{"dev WER 0.00%"});
}

}  // namespace asr::test
