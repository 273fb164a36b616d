#include "formats.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "asr/core/words.h"
#include "console.h"

namespace asr::app {
namespace {

std::string replacing(std::string_view text, const std::map<char, std::string_view>& replacements) {
  std::string replaced;
  for (const char byte : text) {
    const auto found = replacements.find(byte);
    replaced += found != replacements.end() ? found->second : std::string_view(&byte, 1);
  }
  return replaced;
}

struct Cue {
  double start;
  double end;
  std::vector<std::string> lines{""};
};

// Up to two lines of 42 characters and 7 seconds, as subtitlers' guides advise; a pause or a sentence's end
// starts another.
std::vector<Cue> cues_of(const Transcript& transcript) {
  std::vector<Cue> cues;
  for (const Word& word : transcript.words) {
    const std::string text = printable(word.text);
    const auto fits = [&](const std::string& line) {
      return line.empty() || std::ranges::count_if(line + text, starts_character) < 42;
    };
    const auto goes_on = [&](const Cue& cue) {
      return word.start - cue.end < 0.8 && word.end - cue.start <= 7 &&
             (cue.lines.size() < 2 || fits(cue.lines.back())) &&
             std::string_view(".?!").find(cue.lines.back().back()) == std::string_view::npos;
    };
    if (cues.empty() || !goes_on(cues.back())) {
      if (!cues.empty() && word.start > cues.back().start)
        cues.back().end = std::min(cues.back().end, word.start);
      cues.push_back({word.start, word.end});
    }
    Cue& cue = cues.back();
    if (!fits(cue.lines.back())) cue.lines.emplace_back();
    cue.lines.back() += (cue.lines.back().empty() ? "" : " ") + text;
    cue.end = word.end;
  }
  return cues;
}

std::string format_cue(const Cue& cue, char point, const std::map<char, std::string_view>& escapes) {
  const auto clock = [&](double seconds) {
    const long long ms = std::llround(seconds * 1000);
    return fmt::format("{:02}:{:02}:{:02}{}{:03}", ms / 3'600'000, ms / 60'000 % 60, ms / 1000 % 60, point,
                       ms % 1000);
  };
  std::string text = clock(cue.start) + " --> " + clock(cue.end) + "\n";
  for (const std::string& line : cue.lines) text += replacing(line, escapes) + "\n";
  return text + "\n";
}

// NIST's tools split at spaces, and give these marks meanings of their own. Their full-width forms are just
// text.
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

std::string as_nist_field(std::string_view text) { return replacing(as_nist_text(text), {{' ', "_"}}); }

}  // namespace

std::string to_json_line(const Utterance& input, double duration, const Transcript& transcript,
                         std::optional<bool> is_final) {
  using Json = nlohmann::ordered_json;
  const auto rounded = [](double value) { return std::round(value * 1e4) / 1e4; };
  Json object{{"audio", input.audio},
              {"text", transcript.text},
              {"duration", rounded(duration)},
              {"words", Json::array()}};
  if (!input.excerpt.is_whole()) object["offset"] = input.excerpt.start;
  if (is_final) object["final"] = *is_final;
  if (!input.id.empty()) object["id"] = input.id;
  for (const Word& word : transcript.words) {
    object["words"].push_back({{"word", word.text},
                               {"start", rounded(word.start)},
                               {"end", rounded(word.end)},
                               {"confidence", rounded(word.confidence)}});
  }
  for (const auto& [text, score, words] : transcript.alternatives)
    object["alternatives"].push_back({{"text", text}, {"score", rounded(score)}});
  return json_text(object) + "\n";
}

// SRT has no escapes, but players look for tags and arrows in it. An invisible word joiner breaks those.
std::string to_srt(const Transcript& transcript, Index& cues) {
  std::string text;
  for (const Cue& cue : cues_of(transcript))
    text += std::to_string(++cues) + "\n" +
            format_cue(cue, ',', {{'<', "<\u2060"}, {'>', "\u2060>"}, {'{', "{\u2060"}, {'\\', "\\\u2060"}});
  return text;
}

std::string to_vtt_cues(const Transcript& transcript) {
  std::string text;
  for (const Cue& cue : cues_of(transcript))
    text += format_cue(cue, '.', {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}});
  return text;
}

std::string to_ctm(const std::string& name, const Transcript& transcript) {
  std::string text;
  for (const Word& word : transcript.words) {
    text += fmt::format("{} 1 {:.3f} {:.3f} {} {:.4f}\n", as_nist_field(name), word.start,
                        word.end - word.start, as_nist_field(word.text), word.confidence);
  }
  return text;
}

std::string to_trn(const std::string& name, std::string_view text) {
  return fmt::format("{} ({})\n", as_nist_text(text), as_nist_field(name));
}

}  // namespace asr::app
