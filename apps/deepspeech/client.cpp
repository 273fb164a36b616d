#include <cmath>
#include <ctime>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/data/audio.h"
#include "asr/models/stream.h"
#include "deepspeech/stages.h"
#include "options/model_options.h"
#include "terminal/console.h"
#include "terminal/row_errors.h"

namespace asr::app {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// A script that exports and then decodes names the .pb or .pbmm file that DeepSpeech would have written. If
// that is missing, our .safetensors export beside it is used.
std::string model_file(const fs::path& named) {
  const fs::path ours = fs::path(named).replace_extension(".safetensors");
  std::error_code absent;
  if ((named.extension() != ".pb" && named.extension() != ".pbmm") || !fs::exists(ours, absent))
    return named.string();
  if (fs::exists(named, absent)) {
    print_note(fmt::format("{}: is used as asked, though {} is there too", named.string(), ours.string()));
    return named.string();
  }
  print_note(fmt::format("{}: is not there, so {} is used", named.string(), ours.string()));
  return ours.string();
}

Words search_words(const Flags& flags, const StoredModel& model) {
  const double beam = flags.given("beam_width") ? flags.number("beam_width")
                                                : model.number("beam").value_or(flags.number("beam_width"));
  Words words{"--beam", fmt::format("{}", beam)};
  if (!flags.text("scorer").empty()) {
    words = words + Words{"--lm", flags.text("scorer")};
    if (flags.given("lm_alpha")) words = words + Words{"--lm-weight", flags.text("lm_alpha")};
    if (flags.given("lm_beta")) words = words + Words{"--word-bonus", flags.text("lm_beta")};
  } else if (flags.given("lm_alpha") || flags.given("lm_beta")) {
    print_note("ignoring --lm_alpha and --lm_beta: there is no --scorer");
  }
  for (const std::string& entry : flags.list("hot_words")) words.insert(words.end(), {"--hot-word", entry});
  // Scores come only with an n-best list, so JSON output asks for at least two hypotheses.
  if (flags.on("json"))
    words =
        words + Words{"--n-best", std::to_string(std::max<Index>(flags.integer("candidate_transcripts"), 2))};
  return words + passed_on(flags, {"alphabet", "device", "threads", "precision", "pool", "memory-limit"});
}

// DeepSpeech's client pads the audio with zeros to complete its last MFCC frame.
void pad_last_frame(std::vector<float>& samples, const FrontEnd& front_end) {
  const FrontEndOptions& options = front_end.options();
  if (options.type != FeatureType::mfcc) return;
  const auto samples_in = [&](double ms) { return std::llround(ms * options.sample_rate / 1000); };
  samples.resize((front_end.frames(std::ssize(samples)) * samples_in(options.hop_ms)) +
                 samples_in(options.window_ms));
}

// One JSON object with the keys of both DeepSpeech clients, Python and C++.
Json to_json(const Transcript& transcript, std::size_t count) {
  std::vector<Alternative> candidates = transcript.alternatives;
  if (candidates.empty()) {  // a recording that was decoded in chunks has no n-best list
    Alternative& whole = candidates.emplace_back(Alternative{transcript.text, 0, transcript.words});
    for (const Word& word : whole.words) whole.score += std::log(word.confidence);
  }
  candidates.resize(std::min(count, candidates.size()));
  const auto words_of = [](const Alternative& candidate, const char* time_key) {
    const auto rounded = [](double seconds) { return std::round(seconds * 1e4) / 1e4; };
    Json words = Json::array();
    for (const Word& word : candidate.words)
      words.push_back({{"word", word.text},
                       {time_key, rounded(word.start)},
                       {"duration", rounded(word.end - word.start)}});
    return words;
  };
  Json object;
  for (const Alternative& candidate : candidates) {
    const Json own{{"metadata", {{"confidence", candidate.score}}}, {"words", words_of(candidate, "time")}};
    if (object.is_null()) {
      object = own;
    } else {
      object["alternatives"].push_back(own);
    }
  }
  for (const Alternative& candidate : candidates)
    object["transcripts"].push_back(
        {{"confidence", candidate.score}, {"words", words_of(candidate, "start_time")}});
  return object;
}

// Prints each partial result that differs from the one before.
Transcript transcribe_in_steps(Stream stream, std::span<const float> samples, std::size_t step) {
  for (std::optional<std::string> last; !samples.empty(); samples = samples.subspan(step)) {
    step = std::min(step, samples.size());
    stream.feed(samples.first(step));
    if (const std::string text = stream.partial().text; text != last)
      print_result(printable(last.emplace(text)));
  }
  return stream.finish();
}

}  // namespace

int transcribe_as_client(const Flags& flags) {
  const std::string audio = flags.text("audio");
  if (flags.text("model").empty() || audio.empty()) throw UsageError("give both --model and --audio");
  const StoredModel model = open_model(model_file(flags.text("model")), flags.text("alphabet"));
  const NativeDecoding native(search_words(flags, model));
  print_native(Words{"decode", "--model", model.file.path().string(), audio} +
               (flags.on("json") ? Words{"--format", "json"} : Words()) + native.words);
  const Recognizer recognizer = native.open(model);
  const FrontEnd front_end(model.description.architecture.features);
  const Index step = std::max(flags.integer("stream"), flags.integer("extended_stream"));

  const Manifest inputs = list_recordings({&audio, 1});
  const RowErrors errors(inputs);
  for (const Utterance& input : inputs.utterances) {
    std::vector<float> samples;
    if (!errors.attempt(input, [&] { samples = read_audio(audio_file(input), recognizer.sample_rate()); }))
      continue;
    pad_last_frame(samples, front_end);
    const std::clock_t start = std::clock();
    if (input.audio != audio) print_result("> " + printable(input.audio));
    const Transcript transcript = step > 0
                                      ? transcribe_in_steps(recognizer.stream({.pause = 0}), samples, step)
                                      : recognizer.transcribe(samples);
    print_result(flags.on("json") ? json_text(to_json(transcript, flags.integer("candidate_transcripts")))
                                  : printable(transcript.text));
    if (flags.on("t"))
      print_result(
          fmt::format("cpu_time_overall={:.5f}", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC));
  }
  return errors.exit_status();
}

}  // namespace asr::app
