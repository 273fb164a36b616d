// The public Recognizer, and its agreement with the command line and the C API.

#include <future>
#include <nlohmann/json.hpp>

#include "asr/asr.h"
#include "asr/data/audio.h"
#include "asr/importers/load_model.h"
#include "asr/models/recognizer.h"
#include "context_pool.h"
#include "pipeline/grouped_encoding.h"
#include "support/catch.h"
#include "support/process.h"
#include "support/tones.h"

namespace asr::test {
namespace {

// Search options in the form of each front end. What is absent is left to that front end's default.
struct GivenSearch {
  bool language_model = false;
  int n_best = 0;
  int beam = 0;
  const char* hot_word = nullptr;
};

// The text, each word's times and confidence, and each alternative's score, rounded as the command line does.
struct ComparableResult {
  std::string text;

  void add(const std::string& words, std::initializer_list<double> numbers) {
    text += words;
    for (const double number : numbers) text += " " + std::to_string(std::llround(number * 1e4));
    text += "\n";
  }
};

std::string through_cpp(const std::string& model, const std::string& audio, const GivenSearch& given) {
  SearchOptions search;
  if (given.language_model) search.language_model = open_language_model(stored_file("words-v1.lm"));
  if (given.n_best > 0) search.n_best = given.n_best;
  if (given.beam > 0) search.beam = given.beam;
  if (given.hot_word != nullptr) search.hot_words.push_back({given.hot_word});
  Context ctx;
  const Transcript transcript = Recognizer(ctx, model, search).transcribe(AudioInput::file(audio));
  ComparableResult result{transcript.text + "\n"};
  for (const Word& word : transcript.words) result.add(word.text, {word.start, word.end, word.confidence});
  for (const Alternative& other : transcript.alternatives) result.add(other.text, {other.score});
  return result.text;
}

std::string through_c(const std::string& path, const std::string& audio, const GivenSearch& given) {
  asr_model* model = nullptr;
  asr_language_model* words = nullptr;
  asr_transcript* transcript = nullptr;
  REQUIRE(asr_model_load(path.c_str(), nullptr, &model) == ASR_OK);
  if (given.language_model)
    REQUIRE(asr_language_model_open(stored_file("words-v1.lm").c_str(), &words) == ASR_OK);
  const asr_hot_word hot{given.hot_word};
  const asr_search search{.beam = given.beam,
                          .n_best = given.n_best,
                          .language_model = words,
                          .hot_words = &hot,
                          .hot_word_count = given.hot_word != nullptr ? 1U : 0U};
  REQUIRE(asr_model_set_search(model, &search) == ASR_OK);
  REQUIRE(asr_recognize_file(model, audio.c_str(), &transcript) == ASR_OK);
  ComparableResult result{transcript->text + std::string("\n")};
  for (const asr_word& word : std::span(transcript->words, transcript->word_count))
    result.add(word.text, {word.start, word.end, word.confidence});
  for (const asr_alternative& other : std::span(transcript->alternatives, transcript->alternative_count))
    result.add(other.text, {other.score});
  asr_transcript_free(transcript);
  asr_language_model_free(words);
  asr_model_free(model);
  return result.text;
}

std::string through_command_line(const std::string& model, const std::string& audio,
                                 const GivenSearch& given) {
  Arguments command{"decode", "--device", "cpu", "--format", "json", "--model", model, audio};
  if (given.language_model) command = command + Arguments{"--lm", stored_file("words-v1.lm")};
  if (given.n_best > 0) command = command + Arguments{"--n-best", std::to_string(given.n_best)};
  if (given.beam > 0) command = command + Arguments{"--beam", std::to_string(given.beam)};
  if (given.hot_word != nullptr) command = command + Arguments{"--hot-word", given.hot_word};
  const nlohmann::json printed = nlohmann::json::parse(run_asr(command).out);
  ComparableResult result{printed.at("text").get<std::string>() + "\n"};
  for (const auto& word : printed.at("words"))
    result.add(word.at("word"), {word.at("start").get<double>(), word.at("end").get<double>(),
                                 word.at("confidence").get<double>()});
  for (const auto& other : printed.value("alternatives", nlohmann::json::array()))
    result.add(other.at("text"), {other.at("score").get<double>()});
  return result.text;
}

std::optional<ErrorKind> kind_of_error(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error.kind();
  }
}

std::vector<float> tones_lasting_over(double seconds) {
  std::vector<float> samples;
  while (static_cast<double>(samples.size()) < seconds * 16000) {
    std::ranges::copy(speak("cab ba c      "), std::back_inserter(samples));
  }
  return samples;
}

}  // namespace

TEST_CASE("The command line, C and C++ give the same result for the same audio and options", "[recognizer]") {
  const Scratch folder;
  const std::string audio =
      folder.write("a.wav", wav_bytes(resample(speak("cab ba c"), 16000, 22050), 22050));
  const std::vector<GivenSearch> cases{{},
                                       {.n_best = 1},
                                       {.n_best = 3},
                                       {.language_model = true},
                                       {.language_model = true, .n_best = 3},
                                       {.language_model = true, .n_best = 3, .beam = 2},
                                       {.n_best = 2, .hot_word = "bab"}};
  for (const char* name : {"model-v1.safetensors", "transducer-v1.safetensors"}) {
    for (const GivenSearch& given : cases) {
      CAPTURE(name, &given - cases.data());
      const std::string expected = through_cpp(stored_file(name), audio, given);
      CHECK(expected == Mentions{"cab"});
      CHECK(through_c(stored_file(name), audio, given) == expected);
      CHECK(through_command_line(stored_file(name), audio, given) == expected);
    }
  }
}

TEST_CASE("Subsampling a batch in groups of any size gives the same encoding", "[recognizer]") {
  Context ctx(Device::cpu(), {.precision = Precision::f32});
  const Model model(ctx, load_model(stored_file("parakeet/tdt")));
  std::vector<std::vector<float>> rows;
  for (const char* text : {"cab ba c", "a", "b ac"}) rows.push_back(model.front_end()(speak(text)));
  rows.emplace_back();
  const Sequence features = Sequence::from_host(ctx, rows, model.front_end().options().width());
  const double utterance_values = model.architecture().widest_output() * static_cast<double>(features.time());
  REQUIRE(grouped_layers(ctx, model) == 5);
  for (const double utterances : {0.5, 3.5}) {
    CHECK(to_host_rows(ctx, encode_in_groups(ctx, model, features, utterances * utterance_values)) ==
          to_host_rows(ctx, model.encode(ctx, features)));
  }
}

TEST_CASE("A beam of 0 is greedy, unless the search needs the family's wide beam", "[recognizer]") {
  Context ctx;
  const auto words = open_language_model(stored_file("words-v1.lm"));
  for (const auto& [name, wide] :
       {std::pair{"model-v1.safetensors", 100}, {"transducer-v1.safetensors", 16}}) {
    const Recognizer recognizer(ctx, stored_file(name));
    CHECK(recognizer.search().beam == 1);
    CHECK(recognizer.with_search({.language_model = words}).search().beam == wide);
    CHECK(recognizer.with_search({.hot_words = {{"ab"}}}).search().beam == wide);
    CHECK(recognizer.with_search({.n_best = 2}).search().beam == wide);
    CHECK(recognizer.with_search({.beam = 1, .language_model = words}).search().beam == 1);
    CHECK(error_of([&] { recognizer.with_search({.lm_weight = 1}); }) == Mentions{"need a language model"});
  }
}

TEST_CASE("A file, its bytes and its samples at another rate give the spoken text", "[recognizer]") {
  const Scratch folder;
  const Recognizer recognizer(std::make_shared<Context>(), stored_file("model-v1.safetensors"));
  const std::vector<float> samples = resample(speak("cab ba c"), 16000, 44100);
  const std::string bytes = wav_bytes(samples, 44100);
  CHECK(recognizer.transcribe(AudioInput::file(folder.write("a.wav", bytes))).text == "cab ba c");
  CHECK(recognizer.transcribe(AudioInput::bytes(bytes)).text == "cab ba c");
  CHECK(recognizer.transcribe(AudioInput::samples(samples, 44100)).text == "cab ba c");
  CHECK(recognizer.align(AudioInput::bytes(bytes), "Cab, ba C.").transcript.words.size() == 3);
  CHECK(error_of([&] { recognizer.transcribe(AudioInput::bytes("<html>no</html>", "upload")); }) ==
        Mentions{"upload: "});
  CHECK(error_of([&] { recognizer.transcribe(AudioInput::bytes("", "upload")); }) ==
        Mentions{"upload: ", "empty"});
  CHECK(kind_of_error([&] { recognizer.transcribe(AudioInput::file(folder / "no.wav")); }) ==
        ErrorKind::not_found);
}

TEST_CASE("Long, short and unreadable recordings each get their own result, in order", "[recognizer]") {
  Context ctx(Device::cpu(), {.threads = 2});
  const Recognizer recognizer(ctx, stored_file("model-v1.safetensors"));
  const std::vector<float> lengthy = tones_lasting_over(130);
  const std::vector<float> brief = speak("b ac");
  const std::vector inputs{AudioInput::samples(lengthy), AudioInput::samples(brief),
                           AudioInput::bytes("?", "bad"), AudioInput::samples(brief)};
  std::vector<Recognition> results;
  recognizer.transcribe_each(inputs, [&](std::size_t index, Recognition result) {
    CHECK(index == results.size());
    results.push_back(std::move(result));
  });
  REQUIRE(results.size() == 4);
  CHECK(results[0].seconds == static_cast<double>(lengthy.size()) / 16000);
  CHECK(results[0].transcript.words.size() == 3 * lengthy.size() / speak("cab ba c      ").size());
  CHECK((results[1].transcript.text == "b ac" && results[3].transcript.text == "b ac"));
  REQUIRE(results[2].error);
  CHECK(error_of([&] { std::rethrow_exception(results[2].error); }) == Mentions{"bad: "});
}

TEST_CASE("A recording that gives NaN scores fails alone and by name, whatever its length", "[recognizer]") {
  Context ctx;
  const Recognizer greedy(ctx, stored_file("stream-v1.safetensors"));
  const std::vector<float> good = speak("cab ba c");
  for (std::vector<float> overflowing : {good, tones_lasting_over(35)}) {
    for (std::size_t i = 3000; i < 4000; ++i) overflowing[i] = i % 2 == 0 ? 9e31F : -9e31F;
    const std::vector inputs{AudioInput::samples(good), AudioInput::samples(overflowing, 0, "loud"),
                             AudioInput::samples(good)};
    for (const Recognizer& recognizer : {greedy, greedy.with_search({.beam = 4})}) {
      std::vector<std::string> outcomes;
      recognizer.transcribe_each(inputs, [&](std::size_t, const Recognition& result) {
        outcomes.push_back(result.error ? error_of([&] { std::rethrow_exception(result.error); })
                                        : result.transcript.text);
      });
      REQUIRE(outcomes.size() == 3);
      CHECK((outcomes[0] == "cab ba c" && outcomes[2] == "cab ba c"));
      CHECK(outcomes[1] == Mentions{"loud: ", "NaN"});
    }
    CHECK(error_of([&] { greedy.align(inputs[1], "cab"); }) == Mentions{"loud: ", "NaN"});
  }
}

TEST_CASE("A cancelled call throws, and leaves the recogniser usable", "[recognizer]") {
  Context ctx;
  const Recognizer recognizer(ctx, stored_file("model-v1.safetensors"));
  // These are more than one window of audio, and silent, so that they cost nothing to decode.
  const std::vector<float> silence(std::size_t{16000} * 25);
  const std::vector inputs(200, AudioInput::samples(silence));
  std::stop_source stop;
  std::size_t results = 0;
  const auto stop_at_once = [&](std::size_t, const Recognition&) {
    ++results;
    stop.request_stop();
  };
  CHECK(kind_of_error([&] {
          recognizer.transcribe_each(inputs, stop_at_once, {.stop = stop.get_token()});
        }) == ErrorKind::cancelled);
  CHECK((results > 0 && results < inputs.size()));
  const std::vector<float> samples = speak("ab");
  CHECK(kind_of_error([&] {
          recognizer.align(AudioInput::samples(samples), "ab", {.stop = stop.get_token()});
        }) == ErrorKind::cancelled);
  CHECK(recognizer.transcribe(samples).text == "ab");
}

TEST_CASE("A pool at its limit makes callers wait, until a context returns or they are cancelled",
          "[recognizer]") {
  ContextPool pool(std::make_shared<Context>(), 2);
  const ContextPool::Lease first = pool.lease();
  ContextPool::Lease second = pool.lease();
  const Context* const second_context = second.get();
  CHECK(first.get() != second_context);

  std::stop_source stop;
  auto cancelled =
      std::async(std::launch::async, [&] { return kind_of_error([&] { pool.lease(stop.get_token()); }); });
  auto served = std::async(std::launch::async, [&] { return pool.lease().get(); });
  CHECK(served.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout);
  stop.request_stop();
  CHECK(cancelled.get() == ErrorKind::cancelled);
  second.reset();
  CHECK(served.get() == second_context);
}

TEST_CASE("The C API reports the version that the program prints", "[recognizer]") {
  CHECK(run_asr({"--version"}).out == "asr " + std::string(asr_version()) + "\n");
}

}  // namespace asr::test
