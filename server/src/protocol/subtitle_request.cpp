#include "protocol/subtitle_request.h"

#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "asr/inference/escaping.h"
#include "asr/inference/transcript_formats.h"

namespace asr::server {
namespace {

Reply subtitles_from(const nlohmann::json& request) {
  constexpr std::size_t longest_word_bytes = 4096;
  const auto require_time = [](double seconds) {
    require(seconds >= 0 && seconds <= 3600.0 * limits::recording_hours, "times must be from 0 to {} hours",
            limits::recording_hours);
    return seconds;
  };
  std::vector<Word> words;
  for (const nlohmann::json& entry : request.at("words")) {
    const Word word{printable(entry.at("word").get<std::string>()), require_time(entry.at("start")),
                    require_time(entry.at("end"))};
    require(!word.text.empty() && word.text.size() <= longest_word_bytes && word.end >= word.start &&
                (words.empty() || word.start >= words.back().start),
            "word {} is empty, too long or out of order", words.size() + 1);
    words.push_back(word);
  }
  const std::string format = request.at("format");
  require(format == "srt" || format == "vtt", "the format must be srt or vtt");
  return subtitle_reply(words, require_time(request.at("duration")), format == "vtt");
}

}  // namespace

Reply subtitle_reply(std::span<const Word> words, double audio_seconds, bool is_vtt) {
  const std::vector<Cue> cues = cues_of(words, audio_seconds);
  if (is_vtt) return {.content_type = "text/vtt; charset=utf-8", .body = vtt_header + to_vtt_cues(cues)};
  Index count = 0;
  return {.content_type = "text/plain; charset=utf-8", .body = to_srt(cues, count)};
}

Reply answer_subtitles(std::string_view body) {
  try {
    return subtitles_from(nlohmann::json::parse(body));
  } catch (const nlohmann::json::exception&) {
    return error_reply(std::make_exception_ptr(Refusal(
        400, "invalid_value",
        "the body must be a JSON object with format, duration, and words that have word, start and end")));
  } catch (...) {
    return error_reply(std::current_exception());
  }
}

}  // namespace asr::server
