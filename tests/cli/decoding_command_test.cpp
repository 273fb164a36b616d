// Language models, hot words and output formats, as users meet them.

#include <nlohmann/json.hpp>

#include "asr/core/words.h"
#include "asr/data/npy.h"
#include "support/catch.h"
#include "support/speech.h"

namespace asr::test {
namespace {

using Json = nlohmann::json;

// Logits for the alphabet " abc": each frame is sure of its character, and "?" leans a little to b over c.
std::string write_logits(const Scratch& folder, std::string_view frames) {
  std::vector<float> logits;
  for (const char heard : frames) {
    for (const char symbol : std::string_view(" abc_"))
      logits.push_back(heard == symbol || (heard == '?' && symbol == 'b') ? 12 : 0);
    if (heard == '?') logits[logits.size() - 2] = 11.5;
  }
  return folder.write("scores.npy", npy_bytes(logits, 5));
}

}  // namespace

TEST_CASE("lm build normalises text and manifests alike, and lm score reports on them", "[decoding]") {
  const Scratch folder;
  const std::string plain = folder.write("plain.txt", "ab c\nc cab ab\n");
  REQUIRE(run_asr({"lm", "build", plain, "--out", folder / "plain.arpa"}).out ==
          Mentions{"6 + 7 + 5 + 3 n-grams"});
  for (const std::string& input :
       {folder.write("messy.txt", "\xEF\xBB\xBF<s> AB, c! </s>\r\n\r\nC\tcab \"ab\""),
        folder.write("list.csv", "Transcript,WAV_FILENAME\nAb c,x.wav\n\"c, cab ab\",y.wav\n")}) {
    run_asr({"lm", "build", input, "--force", "--out", folder / "other.arpa"});
    CHECK(read_file(folder / "other.arpa") == read_file(folder / "plain.arpa"));
  }
  CHECK(run_asr({"lm", "build", "-", "--out", folder / "piped.lm"}, read_file(plain)).err ==
        Mentions{"2 sentences, 5 words", "too small"});
  run_asr({"lm", "build", folder / "plain.arpa", "--out", folder / "converted.lm"});
  CHECK(read_file(folder / "converted.lm") == read_file(folder / "piped.lm"));

  const Outcome scored = run_asr({"lm", "score", "--lm", folder / "piped.lm"}, "ab c\nAB, c.\nzz\n");
  const std::vector<std::string_view> fields = words_of(scored.out);
  REQUIRE(fields.size() == 11);
  CHECK(fields[0] == fields[4]);
  CHECK(fields[9] == "1");
  const double total = (2 * std::stod(std::string(fields[0]))) + std::stod(std::string(fields[8]));
  CHECK(std::abs(std::stod(scored.err.substr(scored.err.find("perplexity") + 10)) -
                 std::pow(10, -total / 8)) < 1e-3);

  CHECK(run_asr({"lm", "build", plain, "--out", plain}).status == 2);
  CHECK(run_asr({"lm", "build", plain, "--out", folder / "m", "--prune", "1,0"}).status == 2);
  CHECK(run_asr({"lm", "build", "-", "--out", folder / "m"}, read_file(folder / "list.csv")).err ==
        Mentions{"manifest", "give its path"});
  CHECK(run_asr({"lm", "build", folder / "piped.lm", "--out", folder / "m"}).err ==
        Mentions{"binary language model"});
  CHECK(run_asr({"lm"}).err == Mentions{"asr lm --help"});
  CHECK(run_asr({"lm", "build", folder.write("bad.txt", "ab\n\xE9\n"), "--out", folder / "m"}).err ==
        Mentions{"bad.txt:2", "UTF-8"});
  CHECK(run_asr({"lm", "build", folder.write("none.txt", "...\n"), "--out", folder / "m"}).err ==
        Mentions{"none.txt: has no words"});
}

TEST_CASE("A language model or a hot word decides between acoustically close hypotheses", "[decoding]") {
  const Scratch folder;
  const Arguments decode{"decode", "--alphabet", folder.write("abc.txt", " \na\nb\nc\n"), "--logits",
                         write_logits(folder, "a? _ab_ba")};
  run_asr({"lm", "build", folder.write("text.txt", "ac abba\nac ab\n"), "--out", folder / "m.lm"});
  const Arguments with_lm = decode + Arguments{"--lm", folder / "m.lm"};
  CHECK(run_asr(decode).out == "ab abba\n");
  CHECK(run_asr(with_lm).out == "ac abba\n");
  CHECK(run_asr(with_lm + Arguments{"--lm-weight", "0"}).out == "ab abba\n");
  CHECK(run_asr(decode + Arguments{"--hot-word", "AC:1"}).out == "ac abba\n");
  CHECK(run_asr(with_lm + Arguments{"--hot-word", "ac:-9", "--hot-word", "cc:1"}).out == "ab abba\n");
  CHECK(run_asr(decode + Arguments{"--hot-word", "xyz"}).err == Mentions{"\"xyz\" cannot be spelt"});

  const Json listed =
      Json::parse(run_asr(decode + Arguments{"--n-best", "2", "--format", "json"}).out)["alternatives"];
  REQUIRE(listed.size() == 2);
  CHECK(listed[1]["text"].get<std::string>() == "ac abba");
  CHECK(std::abs(listed[0]["score"].get<double>() - listed[1]["score"].get<double>() - 0.5) < 1e-3);

  write_logits(folder, "ac ba");
  CHECK(run_asr(with_lm).out == "ac ba\n");
  CHECK(run_asr(with_lm + Arguments{"--vocabulary", "closed", "--beam-margin", "40"}).out != "ac ba\n");
  CHECK(run_asr(with_lm + Arguments{"--vocabulary", "closed", "--hot-word", "ba:0"}).out == "ac ba\n");
  CHECK(run_asr(with_lm + Arguments{"--vocabulary", "closed", "--hot-word", "ba:-1"}).out != "ac ba\n");
}

TEST_CASE("A hot phrase is boosted whole, and none of its words alone", "[decoding]") {
  const Scratch folder;
  const auto best = [&](std::string_view frames, const Arguments& phrases) {
    Arguments decode{"decode", "--alphabet", folder.write("abc.txt", " \na\nb\nc\n"), "--logits",
                     write_logits(folder, frames)};
    for (const std::string& phrase : phrases) decode = decode + Arguments{"--hot-word", phrase};
    return run_asr(decode).out;
  };
  CHECK(best("a? ba a?", {"ac ba:2"}) == "ac ba ab\n");
  CHECK(best("a? b", {"ac ba:2"}) == "ab b\n");
  CHECK(best("ac a? ba", {"ac ba:2"}) == "ac ac ba\n");  // a match starts inside a failed one
  CHECK(best("ba? ba", {"ac ba:2"}) == "bab ba\n");
  CHECK(best("a ba?", {"a bac c:9", "bac:1"}) == "a bac\n");
  CHECK(best("a? a a?", {"ab a:-2"}) == "ac a ab\n");
}

TEST_CASE("A file of hot words reads alike however it was saved, and its errors name the line",
          "[decoding]") {
  const Scratch folder;
  const auto decode = [&](const std::string& contents) {
    return run_asr({"decode", "--alphabet", folder.write("abc.txt", " \na\nb\nc\n"), "--logits",
                    write_logits(folder, "a? ba a? ?"), "--hot-word", "c:1", "--hot-words",
                    folder.write("words.txt", contents)});
  };
  const std::string messy = "\r\n AC ba:2 \r\n\t\r\ncc";
  std::string utf16 = "\xFF\xFE";
  for (const char letter : messy) utf16 += {letter, '\0'};
  for (const std::string& contents : {std::string("ac ba:2\ncc\n"), "\xEF\xBB\xBF" + messy, utf16})
    CHECK(decode(contents).out == "ac ba ab c\n");
  CHECK(decode("\n").err == Mentions{"words.txt: has no hot words"});
  CHECK(decode("ab\n\nac:much\n").err == Mentions{"words.txt:3:", "ac:much", "-100 to 100"});
  for (const char* row : {"ab\t5", "ab,5", "ab;-2.5"})
    CHECK(decode(row).err == Mentions{"words.txt:1:", "several columns"});
  CHECK(decode("ab\r\nxyz:3\r\n").err == Mentions{"words.txt:2:", "\"xyz\" cannot be spelt"});
}

TEST_CASE("Subtitles of a script without spaces follow the times of its characters", "[decoding]") {
  const Scratch folder;
  CHECK(run_asr({"decode", "--alphabet", folder.write("letters.txt", "。\n你\n好\n吗\n"), "--frame-seconds",
                 "0.25", "--format", "srt", "--logits", write_logits(folder, "ab_______ __abc_____")})
            .out ==
        "1\n00:00:00,000 --> 00:00:01,000\n你好。\n\n2\n00:00:03,000 --> 00:00:04,000\n你好吗\n\n");
}

TEST_CASE("A character-level language model works for a script with no spaces", "[decoding]") {
  const Scratch folder;
  run_asr({"lm", "build", folder.write("text.txt", "你好\n你好\n号\n"), "--characters", "--out",
           folder / "m.lm"});
  const std::string logits = write_logits(folder, "a?");
  for (const char* letters : {" \n你\n号\n好\n", "吗\n你\n号\n好\n"}) {
    const Arguments decode{"decode", "--alphabet", folder.write("letters.txt", letters), "--logits", logits};
    CHECK(run_asr(decode).out == "你号\n");
    CHECK(run_asr(decode + Arguments{"--lm", folder / "m.lm"}).out == "你好\n");
  }
}

TEST_CASE("lm tune stores what it finds, and eval and sclite agree on it", "[decoding]") {
  const Scratch folder;
  // The references differ from what is spoken, in ways that only the language model can know.
  folder.write("0.wav", wav_bytes(speak("ab cab")));
  folder.write("1.wav", wav_bytes(speak("ab ca b")));
  folder.write("2 (b).wav", wav_bytes(speak("c ab c")));
  const std::string dev =
      folder.write("dev.csv", "wav_filename,transcript\n0.wav,ab cab\n1.wav,ab cab\n2 (b).wav,c @ ab c\n");
  run_asr({"lm", "build", folder.write("text.txt", "ab cab\nc ab c\n"), "--out", folder / "m.lm"});
  for (const char* model : {"model-v1.safetensors", "transducer-v1.safetensors"}) {
    CAPTURE(model);
    const Arguments eval = with_model("eval", model) + Arguments{"--manifest", dev};
    const Outcome plain = run_asr(eval + Arguments{"--worst", "1", "--force", "--trn", folder / "trn"});
    CHECK(plain.out == Mentions{"WER 37.50% (1 substitutions, 1 deletions, 1 insertions",
                                "2  " + (folder / "1.wav"), "said: ab cab", "got:  ab ca b",
                                "1  (nothing) -> ca"});
    const Outcome sclite = Program({"sctk", "sclite", "-r", folder / "trn/ref.trn", "-h",
                                    folder / "trn/hyp.trn", "-i", "rm", "-o", "rsum", "stdout"},
                                   "", -1, "/usr/bin/env")
                               .wait();
    REQUIRE(sclite.out == Mentions{"| Sum"});
    const std::vector<std::string_view> row =
        words_of(std::string_view(sclite.out).substr(sclite.out.find("| Sum")));
    CHECK(std::vector(row.begin() + 3, row.begin() + 11) ==
          std::vector<std::string_view>{"3", "8", "|", "6", "1", "1", "1", "3"});

    const Outcome tuned = run_asr(Arguments{"lm"} + with_model("tune", model) +
                                  Arguments{"--manifest", dev, "--lm", folder / "m.lm"});
    CHECK(tuned.out == Mentions{"WER 12.50%, from 37.50% greedy"});
    const Outcome aided = run_asr(eval + Arguments{"--lm", folder / "m.lm"});
    CHECK(aided.err == Mentions{tuned.out.substr(0, tuned.out.find(':'))});
    CHECK(aided.out == Mentions{"WER 12.50%"});
  }
}

TEST_CASE("Subtitles and CTM have the words' times, and text in them stays text", "[decoding]") {
  const Scratch folder;
  const Arguments decode{"decode", "--alphabet", folder.write("marks.txt", " \n<\n&\n>\n"), "--frame-seconds",
                         "0.25",   "--logits",   write_logits(folder, "_ac b____ c"),       "--format"};
  CHECK(run_asr(decode + Arguments{"vtt"}).out ==
        "WEBVTT\n\n00:00:00.250 --> 00:00:01.250\n&lt;&gt; &amp;\n\n00:00:02.500 --> 00:00:02.750\n&gt;\n\n");
  CHECK(
      run_asr(decode + Arguments{"srt"}).out ==
      "1\n00:00:00,250 --> 00:00:01,250\n<\u2060\u2060> &\n\n2\n00:00:02,500 --> 00:00:02,750\n\u2060>\n\n");
  CHECK(run_asr(decode + Arguments{"ctm"}).out ==
        "scores 1 0.250 0.500 <> 1.0000\nscores 1 1.000 0.250 & 1.0000\nscores 1 2.500 0.250 > 1.0000\n");

  const Arguments clips{folder.write("a b.wav", wav_bytes(speak("ab c"))),
                        folder.write("b.wav", wav_bytes(speak("ba")))};
  const Arguments subtitles = with_model("decode") + clips + Arguments{"--format", "srt"};
  CHECK(run_asr(subtitles).status == 2);
  CHECK(run_asr(subtitles + Arguments{"--out", folder / "out"}).status == 0);
  CHECK(read_file(folder / "out/a b.srt") == Mentions{"\nab c\n"});
  CHECK(run_asr(subtitles + Arguments{"--out", folder / "out", folder.write("other/b.wav", "")}).err ==
        Mentions{"other/b.wav", "one file"});
}

}  // namespace asr::test
