// Recordings of over 30 seconds, which are cut into chunks.

#include <numbers>

#include "asr/data/audio.h"
#include "asr/data/chunker.h"
#include "asr/data/steady_sound.h"
#include "asr/decoder/seam.h"
#include "pipeline/skipped_speech.h"
#include "support/catch.h"
#include "support/speech.h"

namespace asr::test {
namespace {

// A random one of the phrases that the toy models recognise most reliably.
std::string easy_phrase(Random& random) {
  return std::array{"cab ba c", "cab b ac", "cab a bc"}.at(random.below(3));
}

void add_hum(std::vector<float>& samples, double amplitude) {
  for (std::size_t i = 0; i < samples.size(); ++i)
    samples[i] +=
        static_cast<float>(amplitude * std::sin(2 * std::numbers::pi * 100 * static_cast<double>(i) / 16000));
}

std::vector<Chunker::Chunk> chunks_of(std::span<const float> samples, double utterance_seconds) {
  Chunker chunker(16000, 320, utterance_seconds);
  std::vector<Chunker::Chunk> chunks;
  chunker.feed(samples, chunks);
  chunker.finish(chunks);
  return chunks;
}

std::string decoded(std::span<const float> samples) {
  const Scratch folder;
  return run_asr(with_model("decode") + Arguments{folder.write("long.wav", wav_bytes(samples))}).out;
}

}  // namespace

TEST_CASE("Chunks cover every sample but digital silence, whatever the levels", "[long-recordings]") {
  ToneRecording recording;
  recording.pause(40, 0.01F);
  for (const float gain : {1.0F, 0.001F, 0.1F, 1.0F}) {
    recording.say(random_words(recording.random, 12), gain);
    recording.pause(gain == 1 ? 12 : 0.3, gain);
  }
  const Index silence_start = std::ssize(recording.samples);
  recording.pause(20, 0);
  const Index silence_end = std::ssize(recording.samples);
  recording.say(random_words(recording.random, 100));
  if (GENERATE(false, true)) add_hum(recording.samples, 1);

  const double utterance_seconds = GENERATE(4, 20);
  std::vector<bool> covered(recording.samples.size());
  Index last_end = 0;
  for (const Chunker::Chunk& chunk : chunks_of(recording.samples, utterance_seconds)) {
    const std::span<const float> own = std::span(chunk.samples).subspan(chunk.borrowed);
    REQUIRE(std::ranges::equal(own, std::span(recording.samples).subspan(chunk.start, own.size())));
    REQUIRE(chunk.overlaps == (chunk.start < last_end));
    REQUIRE(std::ssize(chunk.samples) <= Index{30} * 16000);
    std::fill_n(covered.begin() + chunk.start, own.size(), true);
    last_end = chunk.start + std::ssize(own);
  }
  if (recording.samples[silence_start + 1] == 0)
    std::fill(covered.begin() + silence_start, covered.begin() + silence_end, true);
  CHECK(std::ranges::count(covered, false) == 0);
}

TEST_CASE(
    "A model of long utterances gets long chunks that overlap, and one of short ones a phrase at a time",
    "[long-recordings]") {
  ToneRecording recording;
  for (int phrase = 0; phrase < 30; ++phrase) {
    recording.say("cab ba c cab");
    recording.pause(0.5);
  }
  CHECK(std::ranges::count(chunks_of(recording.samples, 4), 0, &Chunker::Chunk::borrowed) == 30);
  const std::vector<Chunker::Chunk> chunks = chunks_of(recording.samples, 20);
  CHECK(chunks.size() < 12);
  CHECK(std::ranges::count_if(chunks, &Chunker::Chunk::overlaps) + 1 == std::ssize(chunks));
}

TEST_CASE("For a model of long utterances, a phrase keeps some of the long pauses around it",
          "[long-recordings]") {
  ToneRecording recording;
  recording.pause(20);
  const Index start = std::ssize(recording.samples);
  recording.say("cab ba c cab");
  const Index end = std::ssize(recording.samples);
  recording.pause(20);
  const std::vector<Chunker::Chunk> chunks = chunks_of(recording.samples, 20);
  REQUIRE(chunks.size() == 3);
  CHECK(chunks[1].start < start - 16000);
  CHECK(chunks[2].start > end + 8000);
  // The half second after the borrowed speech is as quiet as the pause.
  for (const Chunker::Chunk& pause : {chunks[0], chunks[2]}) {
    const std::span<const float> samples = pause.samples;
    REQUIRE(pause.borrowed == 40000);
    CHECK(std::ranges::max(samples.subspan(32000, 8000)) <= std::ranges::max(samples.subspan(40000)));
  }
}

TEST_CASE("Borrowed speech leaves no late word piece or punctuation in a pause", "[long-recordings]") {
  const std::vector<std::string> spellings{" St", "ück", "e", ".", " Ja", " ¿"};
  // The borrowed speech has 25 frames.
  const auto left_of = [&](const std::vector<std::pair<std::int32_t, Index>>& symbols) {
    Path path;
    for (const auto& [symbol, frame] : symbols) path.push_back({symbol, frame, frame + 1, 0});
    drop_leading_words(path, 25, spellings, 4);
    return spell(path, spellings, 0.08).text;
  };
  CHECK(left_of({{0, 20}, {1, 23}, {2, 25}, {3, 28}}).empty());
  CHECK(left_of({{0, 20}, {3, 90}}).empty());
  CHECK(left_of({{3, 90}}).empty());
  CHECK(left_of({{0, 20}, {1, 25}, {3, 26}, {4, 27}, {3, 40}}) == "Ja.");
  CHECK(left_of({{0, 20}, {5, 25}, {2, 26}}) == "¿e");
  // A model of characters may write no space before soft speech in the pause.
  CHECK(left_of({{2, 20}, {2, 35}}) == "e");
}

TEST_CASE("A chunk whose result skips speech is decoded again in phrases", "[long-recordings]") {
  constexpr Index frame = 320;
  ToneRecording recording;
  while (std::ssize(recording.samples) < Index{22} * 16000) {
    recording.say("cab ba c cab");
    recording.pause(0.5);
  }
  const Index spoken = std::ssize(recording.samples) / frame;
  recording.pause(2.8);
  const auto labels_until = [](Index end, Index step) {
    ChunkResult result;
    for (Index at = 0; at < end; at += step) result.hypotheses[0].path.push_back({0, at, at + 1, 0});
    return result;
  };
  // Stands in for a model that first stops at frame `end`, and then emits a label every `step` frames.
  Index retried = 0;
  std::vector<Index> starts;
  bool overlaps = false;
  bool is_truncated = false;
  const auto recovered = [&](Index end, Index step) {
    AudioWindow window{.chunks = {{0, {0, recording.samples, overlaps}, std::ssize(recording.samples), {}}}};
    std::vector results{labels_until(end, 10)};
    results[0].hypotheses[0].is_truncated = is_truncated;
    recover_skipped_speech(Chunker(16000, frame, 24), window, results, [&](const AudioWindow& phrases) {
      std::vector<ChunkResult> again;
      for (const AudioWindow::Chunk& phrase : phrases.chunks) {
        CHECK(phrase.length <= Index{12} * 16000);
        retried += phrase.length;
        starts.push_back(phrase.audio.start / frame);
        again.push_back(labels_until(phrase.length / frame, step));
      }
      return again;
    });
    return results[0].hypotheses[0].path;
  };
  CHECK(recovered(spoken, 10).back().first < spoken);
  CHECK(retried == 0);
  const Path whole = recovered(spoken / 2, 10);
  CHECK(retried == std::ssize(recording.samples) - (starts.at(0) * frame));
  CHECK(whole.front().first == 0);
  CHECK(whole.back().first > spoken);
  // The retry starts where the labels stopped, or at a pause within half a second.
  CHECK(starts[0] >= (spoken / 2) - 10);
  CHECK(starts[0] <= (spoken / 2) + 25);
  CHECK(std::ranges::is_sorted(whole, {}, &Emission::first));
  CHECK(recovered(0, spoken).empty());  // A stray label in each phrase is not speech.

  // A result that ran out of room is decoded again, however little it lacks.
  CHECK(recovered(spoken - 50, 10).back().first < spoken - 50);
  is_truncated = true;
  CHECK(recovered(spoken - 50, 10).back().first > spoken);
  is_truncated = false;

  // A left context of 2 s is not retried, even if the skip began in it: the retry starts at the cut.
  overlaps = true;
  for (const Index end : {0, 40}) {
    starts.clear();
    const Path after_cut = recovered(end, 10);
    CHECK(starts.at(0) == 100);
    CHECK(std::ranges::count_if(after_cut, [](const Emission& label) { return label.first < 100; }) ==
          end / 10);
    CHECK(after_cut.back().first > spoken);
  }
}

TEST_CASE("Hiss and hum are steady at any level, but not with one soft word in them", "[long-recordings]") {
  ToneRecording recording;
  recording.pause(5, 0.01F);
  recording.pause(5);
  if (GENERATE(false, true)) add_hum(recording.samples, 0.1);
  CHECK(is_steady(recording.samples, 16000));
  CHECK_FALSE(is_steady(std::span(recording.samples).first(16000), 16000));  // too short to tell

  // The word's peak is no higher than the hiss's, wherever it falls.
  const std::vector<float> word = speak("ab");
  ToneRecording hiss;
  hiss.pause(10);
  const float gain = std::ranges::max(hiss.samples) / std::ranges::max(word);
  for (const std::size_t start : {std::size_t{0}, std::size_t{81'000}, hiss.samples.size() - word.size()}) {
    std::vector<float> mixed = hiss.samples;
    for (std::size_t i = 0; i < word.size(); ++i) mixed[start + i] += gain * word[i];
    CHECK_FALSE(is_steady(mixed, 16000));
  }
}

TEST_CASE("Unless levels are separated, every cut in a short pause has an overlap", "[long-recordings]") {
  ToneRecording recording;
  for (int phrase = 0; phrase < 24; ++phrase) {
    recording.say("cab ba c", phrase % 8 < 4 ? 1 : 0.1F);
    recording.pause(0.6, 0.1F);
  }
  const bool separates_levels = GENERATE(false, true);
  Chunker chunker(16000, 320, 24, separates_levels);
  std::vector<Chunker::Chunk> chunks;
  chunker.feed(recording.samples, chunks);
  chunker.finish(chunks);
  CHECK(std::ranges::count(chunks, false, &Chunker::Chunk::overlaps) == (separates_levels ? 6 : 1));
}

TEST_CASE("A soft speaker after a loud one is heard, also under hum", "[long-recordings]") {
  ToneRecording recording;
  std::string said;
  for (int phrase = 0; phrase < 24; ++phrase) {
    const std::string words = easy_phrase(recording.random);
    said += words + (phrase == 23 ? "\n" : " ");
    const float gain = phrase % 8 < 4 ? 1 : 0.1F;
    recording.say(words, gain);
    recording.pause(0.6, gain);
  }
  CHECK(decoded(recording.samples) == said);
  add_hum(recording.samples, 0.05);
  CHECK(decoded(recording.samples) == said);
}

TEST_CASE("Long stretches of noise or silence around sparse speech yield no words", "[long-recordings]") {
  for (const float noise : {0.0F, 1.0F}) {
    ToneRecording recording;
    for (const int seconds : {100, 10, 35}) {
      recording.pause(seconds, noise);
      recording.say("cab a bc");
    }
    CHECK(decoded(recording.samples) == "cab a bc cab a bc cab a bc\n");
  }
}

TEST_CASE("A long recording loses and doubles no word, with pauses or without", "[long-recordings]") {
  const Scratch folder;
  ToneRecording recording;
  const std::string unbroken = random_words(recording.random, 300);
  CHECK(decoded(speak(unbroken)) == unbroken + "\n");

  std::string phrases;
  for (int phrase = 0; phrase < 40; ++phrase) {
    const std::string words = easy_phrase(recording.random);
    phrases += (phrase == 0 ? "" : " ") + words;
    recording.pause(recording.random.uniform(0.5F, 4.2F), phrase % 10 == 0 ? 0 : 1);
    recording.say(words);
  }
  const std::string paused =
      folder.write("paused.wav", wav_bytes(resample(recording.samples, 16000, 22050), 22050));
  for (const Arguments& command :
       {with_model("decode") + Arguments{paused, "--save-logits", folder / "logits"},
        with_model("decode") + Arguments{"--logits", folder / "logits/paused.npy"},
        with_model("decode", "transducer-v1.safetensors") + Arguments{paused},
        with_model("align") + Arguments{paused, "--text", phrases}}) {
    CAPTURE(command[0], command[2], command[3]);
    const auto result = nlohmann::json::parse(run_asr(command + Arguments{"--format", "json"}).out);
    // The toy transducer sometimes miscounts a tone.
    if (command[2].find("transducer") == std::string::npos)
      CHECK(result["text"].get<std::string>() == phrases);
    CHECK(largest_difference(word_starts_in(result["words"]), recording.word_starts) < 0.3);
  }
}

}  // namespace asr::test
