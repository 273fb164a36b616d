#include "asr/inference/speech_spans.h"

#include <nlohmann/json.hpp>
#include <sstream>

#include "asr/core/words.h"
#include "asr/data/subtitle_file.h"
#include "support/catch.h"
#include "support/process.h"
#include "support/tones.h"

namespace asr::test::spans {
namespace {

// Each word takes 0.4 s.
void say(std::vector<Word>& words, double start, std::string_view sentence) {
  for (const std::string_view word : words_of(sentence)) {
    words.push_back({std::string(word), start, start + 0.4, 1});
    start += 0.4;
  }
}

std::vector<nlohmann::json> lines_of(const std::string& path) {
  std::istringstream lines(read_file(path));
  std::vector<nlohmann::json> rows;
  for (std::string line; std::getline(lines, line);) rows.push_back(nlohmann::json::parse(line));
  return rows;
}

}  // namespace

TEST_CASE("Spans keep the model's small mistakes, and leave out missing and wrong sentences", "[alignment]") {
  std::vector<Word> text;
  std::vector<Word> heard;
  say(text, 1, "Billy loves the zoo.");
  say(heard, 1, "Really loves the Sue.");
  say(heard, 4, "This sentence has no text.");
  say(text, 7, "We go on here.");
  say(heard, 7, "We go on here.");
  say(text, 10, "Pick up six forks.");
  say(heard, 10, "Another thing was heard.");
  say(text, 13, "That is the end.");
  say(heard, 13, "That is the end.");
  const Segmentation found = cut_into_spans(text, heard, 15, 15);
  REQUIRE(found.spans.size() == 3);
  CHECK(found.spans[0].text == "Billy loves the zoo.");
  CHECK(found.spans[1].text == "We go on here.");
  CHECK(found.spans[2].text == "That is the end.");
  CHECK((found.spans[1].start > 6 && found.spans[1].start < 7));
  CHECK((found.spans[1].end > 8.6 && found.spans[1].end < 10));
  CHECK(found.describe_losses() == Mentions{"4 of 16 words", "3.6 s of 8.4 s"});
}

TEST_CASE("A short wrong sentence is left out, and so is a chance match at its end", "[alignment]") {
  std::vector<Word> text;
  std::vector<Word> heard;
  const auto add = [&](double start, std::string_view written, std::string_view said) {
    say(text, start, written);
    say(heard, start, said);
  };
  add(1, "we go on here", "we go on here");
  add(3.4, "pick six forks", "another thing entirely");
  add(5.4, "That was all right.", "That was all right.");
  add(7.3, "No tomato.", "Brave lions.");
  add(8.4, "We like our friend", "We like our friend");
  add(10.3, "Siobhan", "chiffon");
  add(11.5, "there", "there");
  add(12.2, "is little to say now", "goes our plane up high");
  add(16, "the end", "the end");
  text.push_back({"you", 16.8, 17, 0, Word::Match::unspoken});
  text.push_back({"tomato", 18, 19.6, 0, Word::Match::estimated});
  say(heard, 18, "to my left toe");
  std::string kept;
  for (const SpeechSpan& span : cut_into_spans(text, heard, 20, 15).spans) kept += span.text + "|";
  CHECK(kept == "we go on here|That was all right.|We like our friend Siobhan|the end|");
}

TEST_CASE("Slow speech is kept though several of its words in a row are misheard", "[alignment]") {
  std::vector<Word> text;
  std::vector<Word> heard;
  for (double start = 1; const auto& [written, said] : {std::pair("Then Sandy", "Then Sandy"),
                                                        {"can", "go"},
                                                        {"paint", "pent"},
                                                        {"the", "a"},
                                                        {"cat", "kid"}}) {
    say(text, start, written);
    say(heard, start, said);
    start = text.back().end + 0.5;
  }
  const Segmentation found = cut_into_spans(text, heard, 8, 15);
  REQUIRE(found.spans.size() == 1);
  CHECK(found.spans[0].text == "Then Sandy can paint the cat");
}

TEST_CASE("Speech with no pause is cut between words, into spans within the limit", "[alignment]") {
  std::vector<Word> words;
  for (int i = 0; i < 25; ++i) say(words, 1.6 * i, "one two three four");
  const Segmentation found = cut_into_spans(words, words, 40, 6);
  CHECK(found.kept_words == 100);
  for (double end = 0; const SpeechSpan& span : found.spans) {
    CHECK(span.start >= std::exchange(end, span.end));
    CHECK(span.end - span.start <= 6);
    CHECK(std::abs(span.end - span.start - (0.4 * static_cast<double>(words_of(span.text).size()))) < 0.03);
  }
}

TEST_CASE("Subtitles give what is said, without speaker labels or rolling repeats", "[subtitles]") {
  const auto speech_of = [](std::initializer_list<const char*> cues) {
    std::string file = "WEBVTT\n";
    for (const char* cue : cues) file.append("\n00:01.000 --> 00:02.000\n").append(cue).append("\n");
    return SubtitleFile(file).speech();
  };
  CHECK(speech_of({"one", "one\ntwo", "two", "two\nthree"}) == "one\ntwo\nthree\n");
  CHECK(speech_of({"No.", "No.", "&gt;&gt; ANN: Note: at 10: yes", "- Why?"}) ==
        "No.\nNo.\nNote: at 10: yes\nWhy?\n");
  CHECK(speech_of({"HE SAID: GO"}) == "HE SAID: GO\n");
}

TEST_CASE("asr segment writes a manifest whose spans say their text", "[alignment]") {
  const Scratch folder;
  std::vector<float> samples;
  for (const char* sentence : {"cab ba c abc ", "bbb aaa bbb aaa ", "bca bac abc cb"}) {
    std::ranges::copy(speak(sentence), std::back_inserter(samples));
    std::ranges::copy(speak("........"), std::back_inserter(samples));
  }
  const std::string talk = folder.write("talk.wav", wav_bytes(samples));
  const std::string model = stored_file("model-v1.safetensors");
  const Arguments segment{"segment", "--model", model, "--max-seconds", "4", talk, "--out"};
  const std::string subtitles =
      folder.write("talk.srt",
                   "\xEF\xBB\xBF"
                   "1\r\n00:00:09,000 --> 00:00:10,000\r\n<i>Cab ba c abc.</i>\r\n\r\n"
                   "2\r\n00:00:11,000 --> 00:00:12,000\r\nBca bac abc cb.\r\n");
  const std::string manifest = folder / "talk.jsonl";
  const Outcome outcome = run_asr(segment + Arguments{manifest, "--transcript", subtitles});
  CHECK(outcome.err == Mentions{"2 spans", "0 of 8 words"});
  CHECK(lines_of(manifest).at(0)["text"] == "Cab ba c abc.");
  CHECK(run_asr({"eval", "--model", model, "--manifest", manifest}).out == Mentions{"WER 0.00%", "8 words"});
  CHECK(run_asr(segment + Arguments{manifest}).err == Mentions{"--force"});

  CHECK(run_asr(segment + Arguments{folder / "draft.jsonl"}).err == Mentions{"3 spans", "draft"});
  CHECK(std::ranges::is_sorted(lines_of(folder / "draft.jsonl"), {},
                               [](const nlohmann::json& row) { return row["confidence"].get<double>(); }));
  CHECK(run_asr(segment + Arguments{folder / "none.jsonl", "--transcript",
                                    folder.write("other.txt", "cccccc cccccc cccccc cccccc")})
            .err == Mentions{"belong together"});
}

}  // namespace asr::test::spans
