#include <malloc.h>

#include <future>

#include "asr/data/audio.h"
#include "asr/data/feature_stream.h"
#include "asr/importers/load_model.h"
#include "asr/models/encoder_stream.h"
#include "asr/models/model.h"
#include "asr/models/recognizer.h"
#include "support/catch.h"
#include "support/machine.h"
#include "support/tones.h"

namespace asr::test {
namespace {

using Samples = std::vector<float>;

const std::string stream_model = stored_file("stream-v1.safetensors");

ModelDescription describe(const std::string& architecture) {
  ModelDescription description = load_model(stream_model).description;
  description.architecture = Architecture::parse(architecture, "network");
  return description;
}

template <class Take>
void in_chunks(std::span<const float> samples, std::size_t size, const Take& take) {
  for (std::size_t at = 0; at < samples.size(); at += size)
    take(samples.subspan(at, std::min(size, samples.size() - at)));
}

std::vector<Transcript> streamed(Stream stream, std::span<const float> samples, std::size_t chunk) {
  std::vector<Transcript> utterances;
  in_chunks(samples, chunk, [&](std::span<const float> part) {
    std::ranges::move(stream.feed(part), std::back_inserter(utterances));
  });
  if (Transcript last = stream.finish(); !last.words.empty()) utterances.push_back(std::move(last));
  return utterances;
}

std::vector<double> figures_of(const Transcript& transcript) {
  std::vector<double> figures;
  for (const Word& word : transcript.words)
    figures.insert(figures.end(), {word.start, word.end, word.confidence});
  for (const Alternative& alternative : transcript.alternatives) figures.push_back(alternative.score / 100);
  return figures;
}

std::string texts_of(const std::vector<Transcript>& utterances) {
  std::string texts;
  for (const Transcript& utterance : utterances) texts += "[" + utterance.text + "]";
  return texts;
}

// Each '.' in the spoken text is one tone's duration of background noise.
Samples with_pause(const std::string& first, int stops, const std::string& second) {
  return speak(first + std::string(stops, '.') + second);
}

void check_against_whole(const Recognizer& recognizer, const Samples& samples) {
  const Transcript whole = recognizer.transcribe(samples);
  REQUIRE(!whole.words.empty());
  std::vector<double> first;
  for (const std::size_t chunk : {1, 777, 160'000}) {
    CAPTURE(chunk);
    const std::vector<Transcript> utterances = streamed(recognizer.stream({.pause = 0}), samples, chunk);
    REQUIRE(texts_of(utterances) == "[" + whole.text + "]");
    CHECK(largest_difference(figures_of(utterances[0]), figures_of(whole)) < 1e-4);
    if (first.empty()) first = figures_of(utterances[0]);
    CHECK(figures_of(utterances[0]) == first);
  }
}

std::size_t heap_bytes() {
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

}  // namespace

TEST_CASE("Running CMVN uses the mean so far, and then an exponential average over three seconds",
          "[stream]") {
  const Samples samples = speak(std::string(14, 'a') + std::string(14, 'c'));
  const Samples plain = FrontEnd({.bands = 4, .normalization = Normalization::none})(samples);
  const Samples running = FrontEnd({.bands = 4, .normalization = Normalization::running})(samples);
  const auto mean_until = [&](int last) {
    double mean = 0;
    for (int frame = 0; frame <= last; ++frame) {
      const double fading = std::pow(1 - (1.0 / 300), std::max(last - std::max(frame, 299), 0));
      mean += plain[(4 * frame) + 1] * fading / std::min(last + 1, 300);
    }
    return mean;
  };
  for (const int frame : {0, 1, 50, 299, 300, 350})
    CHECK(std::abs(running[(4 * frame) + 1] - ((plain[(4 * frame) + 1] - mean_until(frame)) / 3)) < 1e-5);
  CHECK(error_of([] {
          FrontEnd({.normalization = Normalization::running, .type = FeatureType::waveform});
        }) == Mentions{"a waveform has no bands"});
}

TEST_CASE("Running CMVN ignores digital silence", "[stream]") {
  const FrontEnd front_end({.bands = 8, .normalization = Normalization::running});
  const auto after_zeros = [&](std::size_t count) {
    Samples samples(count);
    std::ranges::copy(speak("cab"), std::back_inserter(samples));
    return front_end(samples);
  };
  const Samples briefly = after_zeros(480);
  Samples expected(std::size_t{100} * 8);
  expected.insert(expected.end(), briefly.begin(), briefly.end());
  CHECK(largest_difference(after_zeros(480 + 16'000), expected) < 1e-5);
}

TEST_CASE("Streaming features and layers give the same output as on the whole utterance", "[stream]") {
  const std::vector<std::string> architectures{
      R"(features = {bands = 8, normalization = "running"}
         layer = [{type = "conv2d", channels = 2, kernel = 4, stride = 3, band_kernel = 3, band_stride = 2},
                  {type = "stack", stride = 3}, {type = "lstm", hidden = 6, projection = 4, norm = true},
                  {type = "conv1d", channels = 4, kernel = 7, groups = 2, residual = true}, {type = "mask"}])",
      R"(features = {type = "mfcc", bands = 8, coefficients = 5, window_ms = 8, hop_ms = 21, normalization = "none"}
         layer = [{type = "conv1d", channels = 4, kernel = 2, stride = 3, causal = true, norm = true},
                  {type = "conv1d", channels = 4, kernel = 4, padding = "same-lower", weight_norm = true, repeat = 2},
                  {type = "linear", outputs = 3}, {type = "lstm", hidden = 4}])",
      R"(features = {type = "waveform", normalization = "none"}
         layer = [{type = "conv1d", channels = 4, kernel = 50, stride = 40, padding = "none", activation = "gelu"},
                  {type = "conv1d", channels = 4, kernel = 3, stride = 2, padding = "none"}])"};
  const Samples samples = speak("cab");
  for (const std::string& architecture : architectures) {
    Context ctx(tested_device(), strict());
    const Model model(ctx, describe(architecture), 1);
    const std::vector<Samples> batch(1, model.front_end()(samples));
    const Samples whole = model.encode(ctx, batch).values.to_host(ctx);
    WeightAccess::keep_prepared(model.parameters(), WeightAccess::Users::one_context,
                                [](const std::string&) { return true; });
    for (const std::size_t chunk : {113, 1700, 160'000}) {
      CAPTURE(architecture, chunk);
      FeatureStream features(model.front_end().options());
      EncoderStream encoder(model);
      Samples got;
      const auto feed = [&](const Samples& frames, bool is_last) {
        if (const std::optional<Sequence> encoded = encoder.feed(ctx, frames, is_last))
          std::ranges::copy(encoded->values.to_host(ctx), std::back_inserter(got));
      };
      in_chunks(samples, chunk, [&](std::span<const float> part) { feed(features.feed(part), false); });
      CHECK(2 * got.size() >= whole.size() / 2);
      feed({}, true);
      CHECK(largest_difference(got, whole) < 1e-4);
    }
  }
}

TEST_CASE("A CTC stream gives the same words and times as offline decoding, at any chunk size", "[stream]") {
  Context ctx(tested_device(), {.threads = 2, .precision = Precision::f32});
  const Recognizer greedy(ctx, stream_model);
  const Samples samples = speak("cab ba c");
  CHECK(greedy.transcribe(samples).text == "cab ba c");
  check_against_whole(greedy, samples);
  check_against_whole(
      greedy.with_search(
          {.beam = 8, .language_model = open_language_model(stored_file("words-v1.lm")), .n_best = 3}),
      samples);
}

TEST_CASE("A transducer stream gives the same words and times as offline decoding", "[stream]") {
  Context ctx(tested_device(), {.threads = 2, .precision = Precision::f32});
  const Scratch folder;
  const std::string transducer = read_file(stored_file("tones-transducer.toml"));
  const std::string network =
      read_file(stored_file("tones-stream.toml")) + transducer.substr(transducer.find("[transducer]"));
  Model(ctx, describe(network), 3).save(ctx, folder / "random.safetensors");
  const Recognizer greedy(ctx, folder / "random.safetensors");
  check_against_whole(greedy, speak("ab"));
  check_against_whole(greedy.with_search({.beam = 3, .hot_words = {{"ab", 5}}}), speak("ab"));
}

TEST_CASE("A stream fed ten seconds at a time gives the same result as offline decoding",
          "[stream][slow-when-simulated]") {
  Context ctx(tested_device(), {.threads = 2, .precision = Precision::f32});
  std::string text = "c";
  while (text.size() < 200) text += " cab ba";
  check_against_whole(Recognizer(ctx, stream_model), speak(text));
}

TEST_CASE("A pause ends an utterance, and timestamps continue across utterances", "[stream]") {
  Context ctx(tested_device());
  const Recognizer recognizer(ctx, stream_model);
  const Samples samples = with_pause("cab", 12, "ba c");
  const std::vector<Transcript> utterances = streamed(recognizer.stream(), samples, 1000);
  REQUIRE(texts_of(utterances) == "[cab][ba c]");
  CHECK(std::abs(utterances[1].words[0].start - (16 * tone_seconds)) < tone_seconds);
  CHECK(figures_of(streamed(recognizer.stream(), samples, samples.size()).at(1)) ==
        figures_of(utterances[1]));
  CHECK(streamed(recognizer.stream({.pause = 2}), samples, 1000).size() == 1);
}

TEST_CASE("An utterance starts where a muted microphone comes on", "[stream]") {
  Context ctx(tested_device(), {.threads = 2, .precision = Precision::f32});
  const Recognizer recognizer(ctx, stream_model);
  const Samples speech = speak("cab ba");
  Samples samples(20'011);
  samples.insert(samples.end(), speech.begin(), speech.end());
  Transcript expected = recognizer.transcribe(speech);
  for (Word& word : expected.words) {
    word.start += 20'011 / 16e3;
    word.end += 20'011 / 16e3;
  }
  const std::vector<Transcript> utterances = streamed(recognizer.stream(), samples, 1000);
  REQUIRE(texts_of(utterances) == "[cab ba]");
  CHECK(largest_difference(figures_of(utterances[0]), figures_of(expected)) < 1e-4);
}

TEST_CASE("No word is lost, wherever it falls in a long silence or in endless speech",
          "[stream][slow-when-simulated]") {
  Context ctx(tested_device());
  const Recognizer recognizer(ctx, stream_model);
  for (int stops = 12; stops < 50; ++stops)
    CHECK(texts_of(streamed(recognizer.stream(), with_pause("a", stops, "cab"), 4000)) == "[a][cab]");

  std::string text;
  while (text.size() < 600) text += "abc ";
  const std::vector<Transcript> utterances = streamed(recognizer.stream(), speak(text), 4000);
  REQUIRE(utterances.size() == 2);
  CHECK(utterances[0].words.back().end <= 60);
  const std::string texts = texts_of(utterances);
  CHECK(std::abs(std::ranges::count(texts, 'b') - 150) <= 1);
}

TEST_CASE("A stream shows partial results, converts rates, and goes on after finishing", "[stream]") {
  Context ctx(tested_device());
  Stream stream = Recognizer(ctx, stream_model).stream({.sample_rate = 44100});
  CHECK(stream.finish().text.empty());
  const Samples samples = resample(speak("cab ba c"), 16000, 44100);
  const std::size_t half = samples.size() * 9 / 20;
  stream.feed(std::span(samples).first(half));
  CHECK(stream.partial().text == "cab");
  CHECK(error_of([&] { stream.feed(Samples{0, std::nanf("")}); }) == Mentions{"NaN"});
  stream.feed(std::span(samples).subspan(half));
  const Transcript first = stream.finish();
  REQUIRE(first.text == "cab ba c");

  stream.feed(samples);
  const Transcript second = stream.finish();
  REQUIRE(second.text == first.text);
  CHECK(std::abs(second.words[0].start - first.words[0].start - 1.2) < 1e-6);
  CHECK(std::abs(stream.seconds() - 2.4) < 1e-6);
  stream.feed(Samples(20'000, 0.25F));
  CHECK(stream.finish().text.empty());
}

TEST_CASE("A model that needs the whole utterance streams in windows, and no word is lost or repeated",
          "[stream][slow-when-simulated]") {
  Context ctx(tested_device());
  const Recognizer recognizer(ctx, stored_file("model-v1.safetensors"));
  const std::string pause = GENERATE(std::string(" "), std::string(6, '.'), std::string(70, '.'));
  std::string spoken;
  std::string expected;
  for (int i = 0; i < (pause.size() > 10 ? 3 : 14); ++i) {
    const std::string words = std::array{"cab ba", "ab ab", "c bca"}[i % 3];
    spoken += (i == 0 ? "" : pause) + words;
    expected += (i == 0 ? "" : " ") + words;
  }
  const Samples samples = speak(spoken);
  const std::vector<Transcript> utterances = streamed(recognizer.stream(), samples, 100'000);
  CHECK(utterances.size() >= 3);
  std::string joined;
  for (const Transcript& utterance : utterances) joined += (joined.empty() ? "" : " ") + utterance.text;
  CHECK(joined == expected);
  CHECK(std::abs(utterances.back().words.back().end -
                 (tone_seconds * static_cast<double>(spoken.size() + 1))) < 0.3);

  // Neither the size of the chunks nor asking for partial results changes an utterance.
  Stream watched = recognizer.stream();
  std::vector<Transcript> again;
  in_chunks(samples, 1234, [&](std::span<const float> part) {
    std::ranges::move(watched.feed(part), std::back_inserter(again));
    watched.partial();
  });
  again.push_back(watched.finish());
  CHECK(texts_of(again) == texts_of(utterances));
  CHECK(texts_of(streamed(recognizer.stream({.pause = 0}), samples, 4000)) == "[" + expected + "]");
}

TEST_CASE("Speech with no spaces and no pauses is still committed as it comes",
          "[stream][slow-when-simulated]") {
  Context ctx(tested_device());
  const Recognizer recognizer(ctx, stored_file("model-v1.safetensors"));
  std::string spoken;
  while (spoken.size() < 150) spoken += "abc";
  const std::vector<Transcript> utterances = streamed(recognizer.stream(), speak("...." + spoken), 4000);
  CHECK(utterances.size() >= 4);
  std::string letters = texts_of(utterances);
  std::erase_if(letters, [](char letter) { return letter < 'a'; });
  CHECK(letters == spoken);
}

TEST_CASE("A model that is not causal says why, and a stream's options are checked", "[stream]") {
  Context ctx(tested_device());
  CHECK(error_of([&] { Recognizer(ctx, stored_file("whisper"), {.guards = false}).stream(); }) ==
        Mentions{"cannot stream", "Parakeet"});
  CHECK(error_of([&] { Recognizer(ctx, stored_file("model-v1.safetensors"), {.n_best = 2}).stream(); }) ==
        Mentions{"no n-best list"});
  const auto obstacle = [](const std::string& preset) {
    return Architecture::find(preset).why_not_streaming().value_or("none");
  };
  for (const char* preset : {"deepspeech", "ds2-stream", "rnnt-stream"}) CHECK(obstacle(preset) == "none");
  CHECK(obstacle("conformer") == Mentions{"attends"});
  CHECK(obstacle(stored_file("tones-transducer.toml")) == Mentions{"features are normalised"});
  CHECK(error_of([&] { Recognizer(ctx, stream_model).stream({.pause = -1}); }) == Mentions{"pause must be"});
  CHECK(error_of([&] { Recognizer(ctx, stream_model).stream({.sample_rate = 5}); }) ==
        Mentions{"sample rate must be"});
}

TEST_CASE("Threads share a recogniser, and its streams move between them", "[stream]") {
  const PoolPolicy pool = GENERATE(PoolPolicy::grow, PoolPolicy::preallocate);
  Context ctx(tested_device(), {.pool = pool, .memory_limit = 64'000'000, .threads = 1});
  const Recognizer recognizer(ctx, stream_model);
  std::vector<std::future<std::string>> results;
  const std::vector<std::string> texts{"ab", "c a", "ba", "cab"};
  results.reserve(texts.size());
  for (const std::string& text : texts) {
    results.push_back(std::async(std::launch::async, [&, stream = recognizer.stream()]() mutable {
      return texts_of(streamed(std::move(stream), speak(text), 500)) +
             recognizer.transcribe(speak(text)).text;
    }));
  }
  for (std::size_t i = 0; i < texts.size(); ++i) CHECK(results[i].get() == "[" + texts[i] + "]" + texts[i]);
}

TEST_CASE("An hour of stream holds no more memory than a minute",
          "[stream][slow-when-simulated][slow-when-sanitized]") {
  Context ctx(tested_device(), {.threads = 1});
  Stream stream = Recognizer(ctx, stream_model, {.beam = 8}).stream();
  const Samples ten_seconds = speak("cab ba c" + std::string(74, '.'));
  std::size_t heap_after_minute = 0;
  PoolStats pool_after_minute;
  Index right = 0;
  for (int round = 0; round < 360; ++round) {
    right += std::ranges::count(stream.feed(ten_seconds), "cab ba c", &Transcript::text);
    if (round != 6) continue;
    heap_after_minute = heap_bytes();
    pool_after_minute = ctx.pool_stats();
  }
  CHECK(stream.seconds() >= 3600);
  CHECK(right == 360);
  CHECK(heap_bytes() < heap_after_minute + 150'000);  // leaking even one byte per frame would exceed this
  CHECK(ctx.pool_stats().live_bytes == pool_after_minute.live_bytes);
  CHECK(ctx.pool_stats().slabs_allocated == pool_after_minute.slabs_allocated);
}

}  // namespace asr::test
