#include "asr/inference/transcript_formats.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "asr/inference/channel_turns.h"
#include "asr/inference/escaping.h"
#include "asr/inference/segments.h"

namespace asr {
namespace {

std::string replacing(std::string_view text, const std::map<char, std::string_view>& replacements) {
  std::string replaced;
  for (const char byte : text) {
    const auto found = replacements.find(byte);
    replaced += found != replacements.end() ? found->second : std::string_view(&byte, 1);
  }
  return replaced;
}

std::string format_cue(const Cue& cue, char point, const std::map<char, std::string_view>& escapes) {
  std::string text = cue_times(cue.start, cue.end, point) + "\n";
  for (const std::string& line : cue.lines) text += replacing(line, escapes) + "\n";
  return text + "\n";
}

// NIST's scoring tools give these characters special meanings, so they are replaced by their full-width
// forms.
std::string as_nist_text(std::string_view text) {
  return replacing(printable(text), {{'(', "（"},
                                     {')', "）"},
                                     {'{', "｛"},
                                     {'}', "｝"},
                                     {'/', "／"},
                                     {'@', "＠"},
                                     {';', "；"},
                                     {'*', "＊"}});
}

using OrderedJson = nlohmann::ordered_json;

double to_four_places(double value) { return std::round(value * 1e4) / 1e4; }

OrderedJson json_of(std::span<const Word> words) {
  OrderedJson list = OrderedJson::array();
  for (const Word& word : words) {
    list.push_back({{"word", word.text},
                    {"start", to_four_places(word.start)},
                    {"end", to_four_places(word.end)},
                    {"confidence", to_four_places(word.confidence)}});
    if (word.channel > 0) list.back()["channel"] = word.channel;
    if (word.match != Word::Match::matched)
      list.back()[word.match == Word::Match::estimated ? "estimated" : "unspoken"] = true;
  }
  return list;
}

OrderedJson json_of(std::span<const Segment> segments) {
  OrderedJson list = OrderedJson::array();
  for (const auto& [start, end, text, channel] : segments) {
    list.push_back({{"start", to_four_places(start)}, {"end", to_four_places(end)}, {"text", text}});
    if (channel > 0) list.back()["channel"] = channel;
  }
  return list;
}

}  // namespace

std::string as_nist_field(std::string_view text) { return replacing(as_nist_text(text), {{' ', "_"}}); }

std::string to_json_line(const Utterance& input, double duration, const Transcript& transcript,
                         std::optional<bool> is_final) {
  OrderedJson object{{"audio", input.audio},
                     {"text", transcript.text},
                     {"duration", to_four_places(duration)},
                     {"words", json_of(transcript.words)}};
  if (!transcript.language.empty()) object["language"] = transcript.language;
  if (!is_final) object["segments"] = json_of(segments_of(transcript.words));
  if (!input.excerpt.is_whole()) object["offset"] = input.excerpt.start;
  if (input.excerpt.channel > 0) object["channel"] = input.excerpt.channel;
  for (const auto& [channel, start, end, text] : turns_of(transcript.words))
    object["turns"].push_back({{"channel", channel},
                               {"start", to_four_places(start)},
                               {"end", to_four_places(end)},
                               {"text", text}});
  if (is_final) object["final"] = *is_final;
  if (!input.id.empty()) object["id"] = input.id;
  if (!transcript.untranscribed.empty()) object["untranscribed"] = json_of(transcript.untranscribed);
  for (const auto& [text, score, words] : transcript.alternatives)
    object["alternatives"].push_back({{"text", text}, {"score", to_four_places(score)}});
  return json_text(object) + "\n";
}

std::string cue_times(double start, double end, char point) {
  const auto clock = [&](double seconds) {
    const long long ms = std::llround(seconds * 1000);
    return fmt::format("{:02}:{:02}:{:02}{}{:03}", ms / 3'600'000, ms / 60'000 % 60, ms / 1000 % 60, point,
                       ms % 1000);
  };
  return clock(start) + " --> " + clock(end);
}

// SRT has no escapes, yet players interpret tags and "-->" in its text. An invisible U+2060 breaks those up.
std::string to_srt(std::span<const Cue> cues, Index& count) {
  std::string text;
  for (const Cue& cue : cues)
    text += std::to_string(++count) + "\n" +
            format_cue(cue, ',', {{'<', "<\u2060"}, {'>', "\u2060>"}, {'{', "{\u2060"}, {'\\', "\\\u2060"}});
  return text;
}

std::string to_vtt_cues(std::span<const Cue> cues) {
  std::string text;
  for (const Cue& cue : cues) text += format_cue(cue, '.', {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}});
  return text;
}

std::string to_ctm(const std::string& name, const std::string& channel, const Transcript& transcript) {
  std::string text;
  for (const Word& word : transcript.words) {
    text += fmt::format("{} {} {:.3f} {:.3f} {} {:.4f}\n", as_nist_field(name),
                        word.channel > 0 ? std::to_string(word.channel) : as_nist_field(channel), word.start,
                        word.end - word.start, as_nist_field(word.text), word.confidence);
  }
  return text;
}

std::string to_trn(const std::string& name, std::string_view text) {
  return fmt::format("{} ({})\n", as_nist_text(text), as_nist_field(name));
}

}  // namespace asr
