#include "protocol/transcription.h"

#include <fmt/ranges.h>
#include <zlib.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "asr/core/words.h"
#include "asr/data/language_codes.h"
#include "asr/inference/escaping.h"
#include "asr/inference/segments.h"
#include "protocol/subtitle_request.h"
#include "protocol/transcription_request.h"

namespace asr::server {
namespace {

using Json = nlohmann::ordered_json;

double rounded(double value) { return std::round(value * 1e4) / 1e4; }

double log_probability(const Word& word) { return std::log(std::max(word.confidence, 1e-9)); }

Json timed_words(std::span<const Word> words) {
  Json list = Json::array();
  for (const Word& word : words)
    list.push_back({{"word", word.text}, {"start", rounded(word.start)}, {"end", rounded(word.end)}});
  return list;
}

// Each "token" is a word, with the space before it.
Json logprobs_of(std::span<const Word> words, bool starts_text) {
  Json list = Json::array();
  for (const Word& word : words) {
    const std::string token = (starts_text && list.empty() ? "" : " ") + word.text;
    list.push_back({{"token", token},
                    {"bytes", std::vector<unsigned char>(token.begin(), token.end())},
                    {"logprob", rounded(log_probability(word))}});
  }
  return list;
}

double compression_ratio(const std::string& text) {
  uLongf size = compressBound(text.size());
  std::vector<Bytef> compressed(size);
  compress(compressed.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size());
  return static_cast<double>(text.size()) / static_cast<double>(size);
}

// Clients in typed languages need every field of Whisper's segments, even those that mean nothing here.
Json whisper_segments(std::span<const Word> words) {
  Json list = Json::array();
  for (const Segment& segment : segments_of(words)) {
    while (words.size() > 1 && words[1].start <= segment.start && words[0].end <= segment.start)
      words = words.subspan(1);
    double sum = 0;
    std::size_t count = 0;
    for (; count < words.size() && (count == 0 || words[count].start < segment.end); ++count)
      sum += log_probability(words[count]);
    list.push_back({{"id", list.size()},
                    {"seek", 0},
                    {"start", rounded(segment.start)},
                    {"end", rounded(segment.end)},
                    {"text", segment.text},
                    {"tokens", Json::array()},
                    {"temperature", 0.0},
                    {"avg_logprob", rounded(sum / static_cast<double>(count))},
                    {"compression_ratio", rounded(compression_ratio(segment.text))},
                    {"no_speech_prob", 0.0}});
  }
  return list;
}

Json result_object(const TranscriptionRequest& request, const Recognition& result) {
  const Transcript& transcript = result.transcript;
  Json object{{"text", transcript.text}};
  if (request.format == ResponseFormat::verbose_json) {
    const std::string language = request.search.translate ? "en" : transcript.language;
    object.update({{"task", request.search.translate ? "translate" : "transcribe"},
                   {"language", language.empty() ? "unknown" : language_name(language)},
                   {"duration", rounded(result.seconds)},
                   {"segments", whisper_segments(transcript.words)}});
  }
  if (request.wants_words) object["words"] = timed_words(transcript.words);
  if (request.wants_logprobs) object["logprobs"] = logprobs_of(transcript.words, true);
  if (!request.streams)
    object["usage"] = {{"type", "duration"}, {"seconds", std::llround(std::ceil(result.seconds))}};
  return object;
}

std::string as_event(const Json& object) { return "data: " + json_text(object) + "\n\n"; }

std::string delta_event(const TranscriptionRequest& request, std::span<const Word> words, bool starts_text) {
  std::string delta;
  for (const Word& word : words) delta += (starts_text && &word == words.data() ? "" : " ") + word.text;
  Json event{{"type", "transcript.text.delta"}, {"delta", delta}};
  if (request.wants_words) event["words"] = timed_words(words);
  if (request.wants_logprobs) event["logprobs"] = logprobs_of(words, starts_text);
  return as_event(event);
}

Reply with_headers(const TranscriptionRequest& request, Reply reply) {
  if (!request.ignored.empty())
    reply.headers["X-Asr-Ignored"] = fmt::format("{}", fmt::join(request.ignored, ", "));
  if (request.streams) {
    reply.content_type = "text/event-stream";
    reply.headers["X-Accel-Buffering"] = "no";  // nginx then passes each event on at once
  }
  return reply;
}

// OpenAI keeps the end of a prompt that is too long, and clients count on that: they send all the text so
// far.
std::shared_ptr<const Recognizer> recognizer_with_fitting_prompt(ServedModel& model, SearchRequest search) {
  for (;;) {
    try {
      return model.recognizer_for(search);
    } catch (const Error& error) {
      if (error.setting() != "prompt" || search.prompt.empty()) throw;
    }
    const auto dropped = search.prompt.begin() + (std::ssize(search.prompt) / 8) + 1;
    search.prompt.erase(search.prompt.begin(), std::find_if(dropped, search.prompt.end(), starts_character));
  }
}

Reply reply_with(const TranscriptionRequest& request, const Recognition& result) {
  if (request.streams) {
    Json done{{"type", "transcript.text.done"}};
    done.update(result_object(request, result));
    return {.body = as_event(done)};
  }
  switch (request.format) {
    case ResponseFormat::text:
      return {.content_type = "text/plain; charset=utf-8", .body = printable(result.transcript.text) + "\n"};
    case ResponseFormat::srt:
    case ResponseFormat::vtt:
      return subtitle_reply(result.transcript.words, result.seconds, request.format == ResponseFormat::vtt);
    default: return {.body = json_text(result_object(request, result)) + "\n"};
  }
}

}  // namespace

Reply answer_transcription(ServedModel& model, const TranscriptionCall& call) {
  TranscriptionRequest request;
  bool has_sent = false;
  try {
    request = read_transcription_request(parse_form(call.body, call.boundary), model, call.translates);
    TranscribeOptions options{.stop = call.stop, .max_seconds = call.max_seconds};
    if (request.streams) {
      options.on_words = [&](std::size_t, std::span<const Word> words) {
        call.send_part(with_headers(request, {.body = delta_event(request, words, !has_sent)}));
        has_sent = true;
      };
    }
    const AudioInput audio = AudioInput::bytes(request.audio, request.file_name);
    Recognition result;
    recognizer_with_fitting_prompt(model, request.search)
        ->transcribe_each(
            {&audio, 1}, [&](std::size_t, Recognition only) { result = std::move(only); }, options);
    if (result.error) std::rethrow_exception(result.error);
    Reply reply = with_headers(request, reply_with(request, result));
    reply.audio_seconds = result.seconds;
    return reply;
  } catch (...) {
    Reply reply = error_reply(std::current_exception(), request.file_name);
    if (has_sent) reply.body = "data: " + reply.body + "\n";
    return reply;
  }
}

}  // namespace asr::server
