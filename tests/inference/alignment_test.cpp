// Forced alignment: the Viterbi search against an exhaustive one, and real-world transcripts and subtitles.

#include "asr/decoder/alignment.h"

#include <map>

#include "asr/selftest/case.h"
#include "support/catch.h"
#include "support/speech.h"

namespace asr::test {
namespace {

std::vector<Index> flat_timing(std::span<const Path> paths) {
  std::vector<Index> times;
  for (const Path& path : paths) {
    for (const Emission& emission : path)
      times.insert(times.end(), {emission.symbol, emission.first, emission.end});
  }
  return times;
}

// Synthetic CTC scores over 26 letters, a space and the blank. One letter in twenty is misrecognised.
struct SyntheticSpeech {
  static constexpr std::int32_t space = 26;

  PrunedScores scores;
  Random random{2};

  WordLabels random_word() {
    WordLabels word(2 + random.below(5));
    for (std::int32_t& label : word) label = static_cast<std::int32_t>(random.below(26));
    return word;
  }
  // Appends the spoken word's scores, and returns the step at which it starts.
  Index say(const WordLabels& word) {
    const Index first = std::ssize(scores.steps());
    for (const std::int32_t label : word) {
      add(random.below(20) == 0 ? random.below(26) : label);
      add(space + 1);
    }
    add(space);
    return first;
  }
  void add(Index best) {
    std::vector<float> row(28);
    row[best] = 10;
    scores.add_ctc(row, 28);
  }
};

nlohmann::json aligned(const ToneRecording& recording, const std::string& text,
                       const std::string& model = "model-v1.safetensors") {
  const Scratch folder;
  return nlohmann::json::parse(
      run_asr(with_model("align", model) + Arguments{folder.write("clip.wav", wav_bytes(recording.samples)),
                                                     "--transcript", folder.write("clip.txt", text)})
          .out);
}

}  // namespace

TEST_CASE("An alignment that allows no mismatch is the likeliest of all", "[alignment]") {
  constexpr Index classes = 4;
  constexpr Index frames = 6;
  const std::vector<float> logits = selftest::random_input("aligned", {frames, classes}, 3).values;
  std::map<WordLabels, std::pair<double, Path>> best;
  for (Index code = 0; code < 1 << (2 * frames); ++code) {
    Path path;
    double score = 0;
    for (Index t = 0, rest = code; t < frames; ++t, rest /= classes) {
      const auto symbol = static_cast<std::int32_t>(rest % classes);
      score += logits[(t * classes) + symbol];
      if (symbol == classes - 1) continue;
      if (path.empty() || path.back().symbol != symbol || path.back().end != t)
        path.push_back({symbol, t, t, 0});
      path.back().end = t + 1;
    }
    WordLabels text(path.size());
    std::ranges::transform(path, text.begin(), &Emission::symbol);
    auto& known = best.try_emplace(text, score, path).first->second;
    if (score > known.first) known = {score, path};
  }
  PrunedScores scores;
  scores.add_ctc(logits, classes);
  for (const auto& [text, expected] : best) {
    std::vector<WordLabels> words;  // one label each, because the aligner penalises pauses inside a word
    for (const std::int32_t label : text) words.push_back({label});
    REQUIRE(flat_timing(align_words(scores, words, -1, Mismatch::forbidden)) ==
            flat_timing({&expected.second, 1}));
  }
  CHECK(error_of([&] {
          align_words(scores, std::vector<WordLabels>{{0, 0, 1, 1, 2}}, -1, Mismatch::forbidden);
        }) == Mentions{"too long for the recording"});
}

TEST_CASE("Unspoken text and untranscribed speech of any length misplace no other word", "[alignment]") {
  const auto [unspoken, untranscribed] = GENERATE(std::pair{100, 0}, std::pair{0, 300}, std::pair{300, 300});
  SyntheticSpeech speech;
  std::vector<WordLabels> text;
  std::vector<Index> starts;  // -1 for an unspoken word
  for (int i = 0; i < 1500; ++i) {
    for (int extra = 0; i == 200 && extra < unspoken; ++extra) {
      text.push_back(speech.random_word());
      starts.push_back(-1);
    }
    for (int extra = 0; (i == 0 || i == 260) && extra < untranscribed; ++extra)
      speech.say(speech.random_word());
    text.push_back(speech.random_word());
    starts.push_back(speech.say(text.back()));
  }
  const std::vector<Path> paths = align_words(speech.scores, text, SyntheticSpeech::space);
  int wrong = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (starts[i] < 0 ? !paths[i].empty() : paths[i].empty() || std::abs(paths[i][0].first - starts[i]) > 4)
      ++wrong;
  }
  CHECK(wrong <= 3);  // words next to a mismatch can match by chance
}

TEST_CASE("align times the user's own words, with either family", "[alignment]") {
  ToneRecording recording;
  recording.say("cab ba c a");
  for (const char* model : {"model-v1.safetensors", "transducer-v1.safetensors"}) {
    CAPTURE(model);
    const nlohmann::json result = aligned(recording, "- Cáb,\r\nba-c - A!\r\n", model);
    CHECK(result["text"].get<std::string>() == "- Cáb, ba-c - A!");
    CHECK(largest_difference(word_starts_in(result["words"]), std::vector{0.12, 0.6, 1.2}) < 0.18);
    CHECK(result["words"][1]["confidence"].get<double>() > 0.3);
  }
}

TEST_CASE("Figures and symbols take the speech between their neighbours", "[alignment]") {
  ToneRecording recording;
  recording.say("cab bca abc cba bac abc");
  const nlohmann::json words = aligned(recording, "cab 7 % bac 5")["words"];
  const std::vector<double>& said = recording.word_starts;
  REQUIRE(words.size() == 5);
  CHECK(largest_difference(word_starts_in(nlohmann::json{words[0], words[1], words[3], words[4]}),
                           std::vector{said[0], said[1], said[4], said[5]}) < 0.18);
  CHECK(words[2].value("estimated", false));
  CHECK(words[2]["word"].get<std::string>() == "%");
  CHECK_FALSE(words[3].contains("estimated"));
  CHECK(aligned(recording, "[a cab]\ncab bca")["words"][0].value("unspoken", false));
}

TEST_CASE("Speech outside the text and text that nobody says are marked", "[alignment]") {
  ToneRecording recording;
  recording.say("aaa bbb aaa bbb aaa bbb aaa bbb");
  recording.say("cab cba cab acb");
  recording.say("bca bac abc bca");
  recording.say("bbb aaa bbb aaa bbb aaa bbb aaa");
  const nlohmann::json result =
      aligned(recording, "cab cba cab acb cc cc cc cc cc cc cc cc cc cc cc cc bca bac abc bca");
  nlohmann::json spoken;
  std::ranges::copy_if(result["words"], std::back_inserter(spoken),
                       [](const nlohmann::json& word) { return !word.contains("unspoken"); });
  CHECK(result["words"].size() == 20);
  CHECK(largest_difference(word_starts_in(spoken), std::span(recording.word_starts).subspan(8, 8)) < 0.18);
  CHECK(std::ranges::is_sorted(word_starts_in(result["words"])));
  CHECK(result["untranscribed"].size() >= 14);
}

TEST_CASE("Lines become cues, and subtitles change only in their times", "[alignment]") {
  const Scratch folder;
  ToneRecording recording;
  recording.pause(1);
  recording.say("cab ba c cab b ac");
  const Arguments align =
      with_model("align") + Arguments{folder.write("clip.wav", wav_bytes(recording.samples))};
  const auto written = [&](const std::string& text, const std::string& format) {
    return run_asr(align + Arguments{"--transcript", folder.write("script", text), "--format", format}).out;
  };
  const std::string lines = written("Cab. Ba c\n\n- cab b ac\n", "srt");
  CHECK(lines == Mentions{"1\n00:00:01,", "\nCab. Ba c\n\n2\n00:00:02,", "\n- cab b ac\n"});
  const std::string first = lines.substr(2, 29);
  const std::string second = lines.substr(lines.find("\n\n2\n") + 4, 29);

  const std::string srt =
      "\xEF\xBB\xBF"
      "7\r\n00:01:00,000 --> 00:01:02,000\r\n<i>Cab.</i>\r\nBa "
      "c\r\n\r\n8\r\n0:01:03.5-->0:01:04.5\r\n{\\an8}cab b ac\r\n";
  CHECK(written(srt, "srt") == "7\n" + first + "\n<i>Cab.</i>\nBa c\n\n8\n" + second + "\n{\\an8}cab b ac\n");
  CHECK(written(srt, "vtt") == Mentions{"WEBVTT", "\nCab.\nBa c\n\n", "\ncab b ac\n"});
  const std::string vtt =
      "WEBVTT\n\nNOTE a\n\nfirst\n01:00.000 --> 01:02.000 line:0\n<v Ann>Cab <01:01.000>ba c\n\nb\n01:03.000 "
      "--> 01:04.000\ncab b ac\n";
  CHECK(written(vtt, "vtt") ==
        Mentions{"NOTE a\n\nfirst\n00:00:01.", " line:0\n<v Ann>Cab ba c\n\nb\n00:00:02."});
  CHECK(written(vtt, "text") == "Cab ba c cab b ac\n");
}

TEST_CASE("A row whose text is not in its recording fails by itself", "[alignment]") {
  const Scratch folder;
  folder.write("clip.wav", wav_bytes(speak("cab ba")));
  const std::string rows =
      "wav_filename,transcript\nclip.wav," + std::string(99, 'a') + "\nclip.wav,...\nclip.wav,cab ba\n";
  const Outcome mixed = run_asr(with_model("align") +
                                Arguments{"--manifest", folder.write("list.csv", rows), "--format", "ctm"});
  CHECK(mixed.err == Mentions{"list.csv:2", "belong together", "list.csv:3", "no words"});
  CHECK(std::ranges::count(mixed.out, '\n') == 2);
  CHECK(mixed.status == 1);
}

}  // namespace asr::test
