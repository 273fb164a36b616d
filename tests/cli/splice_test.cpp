// Tests of splicing augmentation, both as a library and through `asr splice`.

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "asr/core/file.h"
#include "asr/data/splicing.h"
#include "support/catch.h"
#include "support/process.h"
#include "support/tones.h"

namespace asr::test {
namespace {

using Words = std::vector<std::string>;

// Returns audio with a tone in each of the given spans of seconds, over a faint hum and a DC offset.
std::vector<float> bursts(double seconds, const std::vector<std::pair<double, double>>& spans) {
  std::vector<float> samples(static_cast<std::size_t>(seconds * 16000));
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const double time = static_cast<double>(i) / 16000;
    const bool loud =
        std::ranges::any_of(spans, [&](auto span) { return span.first <= time && time < span.second; });
    samples[i] = static_cast<float>(0.02 + ((loud ? 0.1 : 0.001) * std::sin(5000 * time)));
  }
  return samples;
}

double loud_seconds(const Phrase& phrase) {
  Index loud = 0;
  for (Index at = 0; at + 80 <= std::ssize(phrase.samples); at += 80)
    loud += std::ranges::max(std::span(phrase.samples).subspan(at, 80)) > 16000 ? 1 : 0;
  return static_cast<double>(loud) / 200;
}

}  // namespace

TEST_CASE("Splicing cuts phrases in pauses, and each phrase holds the whole of its words", "[splice]") {
  // Like CTC timestamps, these mark only an instant of each word. There is no pause between "b" and "c".
  const std::vector<Phrase> phrases = cut_into_phrases(
      bursts(4, {{1.0, 1.3}, {1.5, 2.1}, {2.3, 2.5}}), 16000,
      std::vector<TimedWord>{{"a", 1.1, 1.14}, {"b", 1.6, 1.64}, {"c", 1.9, 1.94}, {"d", 2.4, 2.44}});
  REQUIRE(phrases.size() == 3);
  CHECK(phrases[0].words == Words{"a"});
  CHECK(phrases[1].words == Words{"b", "c"});
  CHECK(phrases[2].words == Words{"d"});
  const std::vector<double> heard{loud_seconds(phrases[0]), loud_seconds(phrases[1]),
                                  loud_seconds(phrases[2])};
  CHECK(largest_difference(heard, std::vector{0.3, 0.6, 0.2}) < 0.011);
  // The long silences at both ends are trimmed.
  CHECK(phrases[0].samples.size() + phrases[2].samples.size() < 24000);
}

TEST_CASE("Splicing makes no bad phrase from unbroken speech, very short audio or timestamps past the end",
          "[splice]") {
  const std::vector<TimedWord> words{{"a", 0.1, 3}, {"b", 3, 7}};
  CHECK(cut_into_phrases(bursts(7, {{0, 7}}), 16000, words).empty());
  CHECK(cut_into_phrases(bursts(0.001, {}), 16000, words).empty());
  const std::vector<Phrase> cut_short = cut_into_phrases(bursts(1, {{0, 1}}), 16000, words);
  REQUIRE(cut_short.size() == 1);
  CHECK(cut_short[0].words == Words{"a", "b"});
  CHECK(cut_short[0].samples.size() == 16000);
}

TEST_CASE("Splicing draws a word that is 100 times rarer a tenth as often, with its own samples",
          "[splice]") {
  std::vector<Phrase> phrases(100, {{1}, {"common"}});
  phrases.push_back({{2}, {"rare"}});
  const Splicer splicer(phrases);
  std::map<std::string, double> counts;
  for (int i = 0; i < 4000; ++i) {
    const Phrase drawn = splicer.draw(Random(1).fork(i));
    std::vector<std::int16_t> expected;
    for (const std::string& word : drawn.words) {
      ++counts[word];
      expected.push_back(word == "rare" ? 2 : 1);
    }
    REQUIRE(drawn.samples == expected);
  }
  CHECK(std::abs((counts["rare"] / counts["common"]) - 0.1) < 0.01);
}

TEST_CASE("asr splice writes new utterances whose audio matches their transcripts", "[splice]") {
  const Scratch folder;
  std::string rows = "wav_filename,transcript\nlost.wav,a\n";
  for (const std::string text : {"cab ba c", "b ac", "abc ca"}) {
    folder.write(text + ".wav", wav_bytes(speak(text)));
    rows.append(text).append(".wav,").append(text).append("\n");
  }
  const Arguments model{"--model", stored_file("model-v1.safetensors")};
  const Arguments command =
      Arguments{"splice", "--manifest", folder.write("list.csv", rows), "--hours", "0.02"} + model;
  const Outcome made = run_asr(command + Arguments{"--out", folder / "new"});
  const std::string manifest = folder / "new/manifest.jsonl";
  CHECK(made.out == manifest + "\n");
  CHECK(made.err == Mentions{"list.csv:2", "lost.wav"});
  CHECK(made.status == 1);

  const auto checked = nlohmann::json::parse(run_asr({"check", manifest, "--json"}).out);
  std::set<std::string> sentences;
  double seconds = 0;
  for (const auto& row : checked["kept"]) {
    sentences.insert(row["text"].get<std::string>());
    seconds += row["duration"].get<double>();
  }
  CHECK(checked["skipped"].empty());
  CHECK(sentences.size() > 20);
  CHECK(std::abs(seconds - 74) < 2.1);
  // In the tests' tone language a space is a tone too, and a cut may leave it on either side, so spaces are
  // ignored.
  const auto letters = [](std::string text) {
    std::erase(text, ' ');
    return text;
  };
  std::istringstream lines(run_asr(Arguments{"decode", "--manifest", manifest} + model).out);
  std::size_t right = 0;
  for (const auto& row : checked["kept"]) {
    std::string line;
    std::getline(lines, line);
    right += letters(line.substr(line.find('\t') + 1)) == letters(row["text"].get<std::string>()) ? 1 : 0;
  }
  CHECK(right > checked["kept"].size() * 9 / 10);

  run_asr(command + Arguments{"--out", folder / "same"});
  run_asr(command + Arguments{"--out", folder / "other", "--seed", "2"});
  CHECK(read_file(folder / "same/manifest.jsonl") == read_file(manifest));
  CHECK(read_file(folder / "other/manifest.jsonl") != read_file(manifest));
  CHECK(run_asr(command + Arguments{"--out", folder / "other"}).err ==
        Mentions{"other: is not empty", "--out"});
}

TEST_CASE("The AN4 recipe runs to its end, and resumes after an interrupted splice",
          "[splice][slow-when-sanitized]") {
  const Scratch folder;
  for (const char* part : {"train", "dev", "test"}) write_tone_corpus(folder, part, 4);
  const std::string hasty = folder.write("hasty asr", R"(#!/usr/bin/env bash
case $1 in
  train) set -- "$@" --max-steps 1 ;;
  splice) set -- "${@/#6/0.003}" ;;
esac
exec "$REAL_ASR" "$@"
)");
  std::filesystem::permissions(hasty, std::filesystem::perms::owner_all);
  const Variable real("REAL_ASR", ASR_PROGRAM);
  const Variable stand_in("ASR", hasty);
  const auto run_recipe = [&] {
    return Program({folder / ".", folder / "my run"}, {}, -1, ASR_SOURCE_DIR "/examples/an4/train").wait();
  };
  const Outcome first = run_recipe();
  INFO(first.err);
  REQUIRE(first.status == 0);
  CHECK(first.out == Mentions{"WER", "4 utterances"});

  std::filesystem::rename(folder / "my run/spliced/manifest.jsonl", folder / "my run/spliced/.asr-0.partial");
  const Outcome second = run_recipe();
  CHECK(second.status == 0);
  CHECK(second.err == Mentions{"this run has finished"});
}

}  // namespace asr::test
