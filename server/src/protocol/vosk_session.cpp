#include "protocol/vosk_session.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "asr/core/parse.h"
#include "asr/inference/escaping.h"
#include "asr/inference/utterances.h"

namespace asr::server {
namespace {

// Clients write a number, a boolean, or a number in a string.
double config_number(const nlohmann::json& config, const char* key, double otherwise) {
  const auto value = config.find(key);
  if (value == config.end() || value->is_null()) return otherwise;
  if (value->is_boolean()) return value->get<bool>() ? 1 : 0;
  if (value->is_string()) return to_number(value->get<std::string>());
  require(value->is_number(), "the config's {} must be a number", key);
  return value->get<double>();
}

std::vector<std::string> phrases_in(const nlohmann::json& list) {
  require(list.is_array() || list.is_null(), "the config's phrase_list must be a list of strings");
  std::vector<std::string> phrases;
  for (const nlohmann::json& phrase : list) {
    require(phrase.is_string(), "the config's phrase_list must be a list of strings");
    if (phrase != "[unk]" && !trimmed(phrase.get<std::string>()).empty()) phrases.push_back(phrase);
  }
  return phrases;
}

}  // namespace

VoskSession::Answer VoskSession::take_text(std::string_view message) {
  constexpr std::size_t max_bytes = 65536;
  require(message.size() <= max_bytes, "a text message is over 64 KiB; send audio in binary messages");
  const nlohmann::json object = nlohmann::json::parse(message, nullptr, false);
  if (object.contains("eof") || object.contains("reset")) return {final_result(), object.contains("eof")};
  require(object.contains("config") && object["config"].is_object(),
          "a text message must be a JSON object with config, reset or eof; send audio in binary messages");
  const nlohmann::json& config = object["config"];
  const double rate = config_number(config, "sample_rate", sample_rate_);
  require(rate >= limits::lowest_sample_rate && rate <= limits::highest_sample_rate,
          "the config's sample_rate must be from {} to {}", limits::lowest_sample_rate,
          limits::highest_sample_rate);
  SearchRequest search = search_;
  if (config.contains("phrase_list")) search.hot_words = phrases_in(config["phrase_list"]);
  require(!audio_ || (std::lround(rate) == sample_rate_ && search == search_),
          "sample_rate and phrase_list cannot change after the first audio; open a new connection");
  sample_rate_ = static_cast<int>(std::lround(rate));
  search_ = std::move(search);
  lists_words_ = config_number(config, "words", lists_words_ ? 1 : 0) != 0;
  lists_alternatives_ = config_number(config, "max_alternatives", lists_alternatives_ ? 1 : 0) > 0;
  return {};
}

VoskSession::Answer VoskSession::take_audio(std::string_view bytes, const std::stop_token& stop) {
  if (!audio_) audio_.emplace("the stream", sample_rate_, true);
  std::vector<float> samples;
  audio_->feed(bytes, samples);
  if (samples.empty() && !stream_) return {R"({"partial":""})"};
  if (!stream_) {
    recognizer_ = model_.recognizer_for(search_);
    stream_ = recognizer_->stream({audio_->sample_rate(), endpointing_.pause, endpointing_.whole_utterances});
  }
  std::vector<Transcript> ended;
  for (std::span<const float> rest = samples; !rest.empty();) {
    require(!stop.stop_requested(), ErrorKind::cancelled, "the client has left");
    const std::span<const float> second =
        rest.first(std::min<std::size_t>(rest.size(), audio_->sample_rate()));
    std::ranges::move(stream_->feed(second), std::back_inserter(ended));
    rest = rest.subspan(second.size());
  }
  return {ended.empty() ? json_text({{"partial", stream_->partial().text}})
                        : result_of(joined_utterances(ended))};
}

std::string VoskSession::final_result() { return result_of(stream_ ? stream_->finish() : Transcript()); }

std::string VoskSession::result_of(const Transcript& utterance) const {
  const auto to_milliseconds = [](double seconds) { return std::round(seconds * 1000) / 1000; };
  double confidence = 0;
  nlohmann::ordered_json words = nlohmann::ordered_json::array();
  for (const Word& word : utterance.words) {
    confidence += word.confidence;
    words.push_back({{"conf", word.confidence},
                     {"end", to_milliseconds(word.end)},
                     {"start", to_milliseconds(word.start)},
                     {"word", word.text}});
  }
  nlohmann::ordered_json result{{"text", utterance.text}};
  if (lists_words_ && !words.empty()) result["result"] = words;
  if (!lists_alternatives_) return json_text(result);
  result["confidence"] = words.empty() ? 1 : confidence / static_cast<double>(words.size());
  return json_text({{"alternatives", nlohmann::ordered_json::array({result})}});
}

}  // namespace asr::server
