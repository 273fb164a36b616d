// The parts of decoding with Whisper that need no model.

#include <fmt/format.h>

#include <numeric>

#include "asr/data/chunker.h"
#include "asr/data/language_codes.h"
#include "asr/decoder/invented_text.h"
#include "asr/inference/segments.h"
#include "pipeline/token_pauses.h"
#include "support/catch.h"
#include "support/speech.h"

namespace asr::test::fixed_window {
namespace {

using TokenIds = std::vector<std::int32_t>;

constexpr Index rate = 16000;

std::vector<Chunker::Chunk> chunks_of(const std::vector<float>& samples,
                                      Chunker::VoiceFinder find_voice = {}) {
  Chunker chunker = Chunker::for_window(rate, 320, 30, std::move(find_voice));
  std::vector<Chunker::Chunk> chunks;
  chunker.feed(samples, chunks);
  chunker.finish(chunks);
  Index covered = 0;
  for (const Chunker::Chunk& chunk : chunks) {
    CHECK(std::ssize(chunk.samples) <= 30 * rate);
    CHECK(chunk.borrowed == 0);
    CHECK((chunk.overlaps ? chunk.start < covered : chunk.start == covered));
    covered = chunk.start + std::ssize(chunk.samples);
  }
  CHECK(covered == std::ssize(samples));
  return chunks;
}

// Stands in for the VAD: a voice is any second with a sample above 0.5.
std::vector<SampleRange> loud_seconds(std::span<const float> samples) {
  std::vector<SampleRange> ranges;
  for (Index begin = 0; begin < std::ssize(samples); begin += rate) {
    const Index end = std::min(begin + rate, std::ssize(samples));
    if (std::ranges::max(samples.subspan(begin, end - begin)) > 0.5) ranges.push_back({begin, end});
  }
  return ranges;
}

TokenIds repeated(TokenIds start, const TokenIds& phrase, int copies) {
  for (; copies > 0; --copies) start.insert(start.end(), phrase.begin(), phrase.end());
  return start;
}

}  // namespace

TEST_CASE("Chunks nearly fill a fixed window, and end in pauses", "[long-recordings]") {
  ToneRecording recording;
  std::vector<Index> pauses;
  while (std::ssize(recording.samples) < 200 * rate) {
    recording.say("cabbacabacbacabcab");
    pauses.push_back(std::ssize(recording.samples));
    recording.pause(0.6);
  }
  const std::vector<Chunker::Chunk> chunks = chunks_of(recording.samples);
  CHECK(chunks.size() <= 8);
  for (const Chunker::Chunk& chunk : std::span(chunks).subspan(1)) {
    CHECK_FALSE(chunk.overlaps);
    // The tones on either side add 0.12 s or more of silence to each pause.
    const auto holds_cut = [&](Index pause) {
      return chunk.start > pause - 1920 && chunk.start < pause + 11520;
    };
    CHECK(std::ranges::any_of(pauses, holds_cut));
  }
}

TEST_CASE("With a fixed window, unbroken sound gets overlaps, and a long pause a chunk of its own",
          "[long-recordings]") {
  ToneRecording recording;
  std::string unbroken;
  while (static_cast<double>(unbroken.size()) * tone_seconds < 70) unbroken += "ab c ";
  recording.say(unbroken);
  const Index pause_start = std::ssize(recording.samples);
  recording.pause(12);
  recording.say("cab ba c");
  const std::vector<Chunker::Chunk> chunks = chunks_of(recording.samples);
  REQUIRE(chunks.size() == 5);
  CHECK((chunks[1].overlaps && chunks[2].overlaps));
  CHECK(std::abs(chunks[3].start - (pause_start + rate)) < rate / 2);
  CHECK(std::abs(chunks[4].start - (pause_start + (11 * rate))) < rate / 2);
}

TEST_CASE("With a fixed window, a soft speaker and a loud one get separate chunks", "[long-recordings]") {
  ToneRecording recording;
  for (const float gain : {1.0F, 0.03F, 1.0F}) {
    for (const auto end = std::ssize(recording.samples) + (12 * rate); std::ssize(recording.samples) < end;) {
      recording.say("cab ba c", gain);
      recording.pause(0.5, gain);
    }
  }
  const std::vector<Chunker::Chunk> chunks = chunks_of(recording.samples);
  REQUIRE(chunks.size() == 3);
  CHECK(std::ranges::max(chunks[1].samples) < 0.02);
}

TEST_CASE("Sound without a voice gets chunks of its own, in a short recording and in a long one",
          "[long-recordings]") {
  for (const Index music_seconds : {4, 12, 200}) {
    CAPTURE(music_seconds);
    std::vector<float> samples((music_seconds + 12) * rate);
    for (Index i = 0; i < std::ssize(samples); ++i) {
      const bool is_voice = i < 6 * rate || i >= (6 + music_seconds) * rate;
      const float level = (i % 8000 < 2000 ? 1 : 0.2F) * (is_voice ? 0.6F : 0.4F);
      samples[i] = level * std::sin(0.2F * static_cast<float>(i % 5000));
    }
    std::vector<Chunker::Chunk> chunks = chunks_of(samples, loud_seconds);
    std::erase_if(chunks, std::mem_fn(&Chunker::Chunk::lacks_voice));
    REQUIRE(chunks.size() == (music_seconds == 4 ? 1 : 2));
    if (music_seconds == 4) continue;
    // Each keeps a margin of a second.
    CHECK(std::ssize(chunks[0].samples) == 7 * rate);
    CHECK(std::abs(chunks[1].start - ((5 + music_seconds) * rate)) < rate);
    CHECK(chunks[1].voice.value_or(std::vector<SampleRange>()).at(0).begin == rate);
  }
}

TEST_CASE("The start of a hum is no voice, whatever the VAD says", "[long-recordings]") {
  std::vector<float> hum(20 * rate);
  for (std::size_t i = 0; i < hum.size(); ++i) hum[i] = 0.3F * std::sin(0.04F * static_cast<float>(i));
  for (float& sample : std::span(hum).first((2 * rate) + 40)) sample *= 0.01F;
  const auto third_second = [](std::span<const float>) {
    return std::vector<SampleRange>{{2 * rate, 3 * rate}};
  };
  CHECK(std::ranges::all_of(chunks_of(hum, third_second), &Chunker::Chunk::lacks_voice));
  // A short word over it is.
  for (Index i = 0; i < rate / 5; ++i) hum[(2 * rate) + i] += 0.1F * std::sin(0.4F * static_cast<float>(i));
  CHECK_FALSE(chunks_of(hum, third_second).at(0).lacks_voice());
}

TEST_CASE("Where the VAD hears no voice, only a long and sure text is kept", "[long-recordings]") {
  const auto is_kept = [](std::size_t length, float log_probability, const SpeechEvidence& evidence) {
    TokenIds tokens(length);
    std::iota(tokens.begin(), tokens.end(), 0);
    return !TextQuality(tokens, std::vector(length, log_probability), false).is_invented(evidence);
  };
  // Turbo's no-speech probability is 0 whatever it hears.
  CHECK_FALSE(is_kept(3, -0.1F, {0, 3, 0}));
  CHECK_FALSE(is_kept(25, -0.1F, {0, 29, 0}));
  CHECK_FALSE(is_kept(60, -0.9F, {0, 29, 0}));
  CHECK(is_kept(60, -0.3F, {0, 29, 0}));
  // Where it hears one, the model's own doubt drops no more than a lone word.
  CHECK(is_kept(3, -2, {0.9, 3, 1}));
  CHECK(is_kept(1, -0.3F, {0.9, 3, 1}));
  CHECK_FALSE(is_kept(1, -2, {0.9, 3, 1}));
  // A loop with variations is dropped even there, if it is too fast to be speech.
  TokenIds varied;
  for (int round = 0; round < 20; ++round)
    varied.insert(varied.end(), {1, 2, 3, 4, 5, 6, 7, round % 3 == 0 ? 8 : 9});
  const TextQuality loop(varied, std::vector(varied.size(), -0.1F), false);
  CHECK(loop.is_invented({0, 10, 5}));
  CHECK_FALSE(loop.is_invented({0, 30, 25}));
  CHECK_FALSE(loop.may_be_loop());
  CHECK(TextQuality(varied, std::vector(varied.size(), -0.8F), false).may_be_loop());
}

TEST_CASE("A loop is cut after its first round, but speech may repeat itself", "[long-recordings]") {
  const TokenIds looping = repeated({9, 8}, {1, 2, 3}, 10);
  CHECK(length_before_loop(looping, 3) == std::optional<std::size_t>(5));
  CHECK_FALSE(length_before_loop(looping, 10));
  CHECK_FALSE(length_before_loop(repeated({9, 8}, {1, 2, 3}, 5), 1));
  CHECK_FALSE(length_before_loop(repeated({}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, 3), 1));
}

TEST_CASE("Repeats do not make a doubtful text sure", "[long-recordings]") {
  const TokenIds tokens = repeated({}, {1, 2, 3}, 10);
  std::vector<float> log_probabilities(tokens.size(), 0);
  std::fill_n(log_probabilities.begin(), 4, -2);
  const TextQuality doubtful(tokens, log_probabilities, false);
  CHECK(doubtful.confidence == -2);
  CHECK(doubtful.is_invented({0.02, 29}));
  // In a short chunk that the model takes for speech, even such a text is kept.
  CHECK_FALSE(doubtful.is_invented({0.02, 5}));
  CHECK(doubtful.is_invented({0.3, 5}));
  CHECK_FALSE(TextQuality(tokens, std::vector(tokens.size(), -0.1F), false).is_invented({0.02, 29}));
  // A script of three bytes a letter has few distinct tokens, and is no repetition.
  TokenIds bytes;
  for (Random random(1); bytes.size() < 400;)
    bytes.insert(bytes.end(), {224, 176, static_cast<std::int32_t>(random.below(30))});
  CHECK_FALSE(TextQuality(bytes, std::vector(bytes.size(), -0.1F), false).is_repetitive);
  // Soft speech may get a high no-speech probability, and is kept if the model is sure of its words.
  CHECK_FALSE(TextQuality(TokenIds{1, 2, 3, 4, 5}, std::vector(6, -0.4F), false).is_invented({0.9, 4}));
  CHECK(TextQuality(TokenIds{1}, std::vector(2, -0.4F), false).is_invented({0.9, 4}));
}

TEST_CASE("Tokens give up the pauses that they have taken in", "[long-recordings]") {
  std::vector<bool> has_sound(400, false);
  for (const auto& [first, end] : {std::pair(30, 44), {46, 63}, {100, 400}})
    std::fill(has_sound.begin() + first, has_sound.begin() + end, true);
  const std::vector<std::string> spellings{" a", "b", "."};
  const auto trimmed = [&](Path path) {
    trim_pauses(path, spellings, has_sound, 0.02);
    std::vector<Index> edges;
    for (const Emission& token : path) edges.insert(edges.end(), {token.first, token.end});
    return edges;
  };
  CHECK(trimmed({{0, 0, 50, 0}, {1, 50, 61, 0}, {0, 61, 110, 0}, {1, 110, 400, 0}}) ==
        std::vector<Index>{30, 50, 50, 61, 100, 110, 110, 160});
  // A phrase's first token has taken in skipped speech, and belongs at the end of it.
  CHECK(trimmed({{2, 30, 40, 0}, {0, 40, 390, 0}, {1, 390, 400, 0}}) ==
        std::vector<Index>{30, 40, 378, 390, 390, 400});
}

TEST_CASE("A word starts after the pause that follows the tail of the word before", "[long-recordings]") {
  std::vector<bool> has_sound(100, true);
  std::fill(has_sound.begin() + 40, has_sound.begin() + 60, false);
  Path path{{0, 0, 10, 0}, {0, 10, 20, 0}, {0, 20, 66, 0}, {0, 66, 100, 0}};
  delay_tokens(path, has_sound, 0.02);
  trim_pauses(path, std::vector<std::string>{" a"}, has_sound, 0.02);
  std::vector<Index> starts;
  for (const Emission& token : path) starts.push_back(token.first);
  CHECK(starts == std::vector<Index>{0, 14, 60, 70});
}

TEST_CASE("Segments are sentences, and keep the channels apart", "[subtitles]") {
  std::vector<Word> words;
  for (const char* text : {"Ask", "Dr.", "Who.", "He", "knows."}) {
    const auto start = 0.5 * static_cast<double>(words.size());
    words.push_back({.text = text, .start = start, .end = start + 0.5, .channel = 1});
  }
  words.insert(words.begin() + 1, {.text = "Yes", .start = 0.25, .end = 0.75, .channel = 2});
  std::string listed;
  for (const Segment& each : segments_of(words))
    listed += fmt::format("{} {:.2f}-{:.2f} {}|", each.channel, each.start, each.end, each.text);
  CHECK(listed == "1 0.00-1.50 Ask Dr. Who.|2 0.25-0.75 Yes|1 1.50-2.50 He knows.|");
}

TEST_CASE("A language is known by its code, its tag or its English name", "[text]") {
  for (const char* name : {"de", "DE", "de-AT", "de_DE", "German"}) CHECK(language_code(name) == "de");
  CHECK(language_code("Haitian Creole") == "ht");
  CHECK(language_code("afrikaans") == "af");
  CHECK(language_code("yoruba") == "yo");
  CHECK(language_code("Klingon") == "klingon");
}

}  // namespace asr::test::fixed_window
