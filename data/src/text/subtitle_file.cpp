#include "asr/data/subtitle_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "asr/core/parse.h"
#include "asr/core/words.h"
#include "asr/data/text.h"

namespace asr {
namespace {

// Parses a timestamp such as "01:02:03,456" or "02:03.456" into seconds. Returns NaN for anything else.
double seconds_on_clock(std::string clock) {
  if (clock.find(':') == std::string::npos) return std::nan("");
  std::ranges::replace(clock, ',', '.');
  std::ranges::replace(clock, ':', ' ');
  double seconds = 0;
  for (const std::string_view field : words_of(clock)) seconds = (60 * seconds) + to_number(field);
  return seconds;
}

struct CueTimes {
  double seconds;
  std::string_view settings;
};

std::optional<CueTimes> parse_cue_times(std::string_view line) {
  const std::size_t arrow = line.find("-->");
  if (arrow == std::string_view::npos) return std::nullopt;
  const std::string_view rest = trimmed(line.substr(arrow + 3));
  const std::string_view end = rest.substr(0, rest.find_first_of(" \t"));
  const double seconds =
      seconds_on_clock(std::string(end)) - seconds_on_clock(std::string(line.substr(0, arrow)));
  return std::isfinite(seconds) ? std::optional(CueTimes{seconds, rest.substr(end.size())}) : std::nullopt;
}

// Removes <i>, </font>, <v Ann>, <00:01.000> and {\an8}, and decodes WebVTT's escapes such as &amp;.
std::string without_markup(std::string_view line, bool is_vtt) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> escapes{{{"&amp;", "&"},
                                                                                  {"&lt;", "<"},
                                                                                  {"&gt;", ">"},
                                                                                  {"&nbsp;", " "},
                                                                                  {"&lrm;", "\u200E"},
                                                                                  {"&rlm;", "\u200F"}}};
  std::string plain;
  while (!line.empty()) {
    const bool opens_tag =
        line.size() > 1 && line[0] == '<' &&
        (is_vtt || line[1] == '/' || std::isalpha(static_cast<unsigned char>(line[1])) != 0);
    const bool opens = opens_tag || line.starts_with("{\\");
    const std::size_t close =
        opens ? line.substr(0, 256).find(opens_tag ? '>' : '}') : std::string_view::npos;
    const auto* escape = std::ranges::find_if(
        escapes, [&](const auto& each) { return is_vtt && line.starts_with(each.first); });
    if (close != std::string_view::npos) {
      line.remove_prefix(close + 1);
    } else if (escape != escapes.end()) {
      plain += escape->second;
      line.remove_prefix(escape->first.size());
    } else {
      plain += line[0];
      line.remove_prefix(1);
    }
  }
  return plain;
}

bool has_lower_case(std::string_view text) {
  return TextRules().in_case(text, TextRules::Case::upper) != text;
}

// Removes ">>", "-" and "ANN:" from the start. In a text of capitals, a name cannot be told from speech.
std::string_view without_speaker(std::string_view line, bool labels_stand_out) {
  for (const std::string_view mark : {">>", "- "}) {
    if (line.starts_with(mark)) line = trimmed(line.substr(mark.size()));
  }
  const std::size_t colon = line.substr(0, 32).find(": ");
  const std::string_view label = line.substr(0, colon);
  const bool has_label = colon != std::string_view::npos && labels_stand_out && !has_lower_case(label) &&
                         TextRules().in_case(label, TextRules::Case::lower) != label;
  return has_label ? trimmed(line.substr(colon + 1)) : line;
}

}  // namespace

std::string without_inner_times(std::string line) {
  for (std::size_t at = line.find('<'); at != std::string::npos; at = line.find('<', at)) {
    const std::size_t length = std::string_view(line).substr(at, 16).find('>');
    if (length != std::string::npos && std::isfinite(seconds_on_clock(line.substr(at + 1, length - 1)))) {
      line.erase(at, length + 1);
    } else {
      ++at;
    }
  }
  return line;
}

SubtitleFile::SubtitleFile(std::string_view contents) {
  for (std::size_t at = 0, end = 0; at < contents.size(); at = end + 1) {
    end = std::min(contents.find('\n', at), contents.size());
    lines_.emplace_back(contents.substr(at, end - at));
  }
  if (std::ranges::any_of(lines_,
                          [](const std::string& line) { return parse_cue_times(line).has_value(); })) {
    format_ = contents.starts_with("WEBVTT") ? "vtt" : "srt";
    read_subtitles();
  } else {
    for (std::string& line : lines_) {
      if (line.find_first_not_of(" \t\r\v\f") != std::string::npos) cues_.push_back({{std::move(line)}});
    }
  }
  for (const SourceCue& cue : cues_) text_ += fmt::format("{}\n", fmt::join(cue.lines, " "));
}

std::string SubtitleFile::speech() const {
  if (!has_times()) return text_;
  const auto is_repeated = [&](std::size_t cue, const std::string& line) {
    return cue > 0 && std::ranges::count(cues_[cue - 1].lines, line) > 0;
  };
  std::size_t repeating = 0;
  for (std::size_t i = 0; i < cues_.size(); ++i)
    repeating += !cues_[i].lines.empty() && is_repeated(i, cues_[i].lines[0]) ? 1 : 0;
  const bool rolls = 2 * repeating > cues_.size();
  const bool labels_stand_out = has_lower_case(text_);
  std::string said;
  for (std::size_t i = 0; i < cues_.size(); ++i) {
    for (const std::string& line : cues_[i].lines) {
      if (!rolls || !is_repeated(i, line)) said.append(without_speaker(line, labels_stand_out)).append("\n");
    }
  }
  return said;
}

// A subtitle's text runs from its timestamp line to the next subtitle's number, or in WebVTT to an empty
// line.
void SubtitleFile::read_subtitles() {
  bool in_cue = false;
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const std::string_view line = trimmed(lines_[i]);
    if (const std::optional<CueTimes> times = parse_cue_times(line)) {
      cues_.push_back({{}, i, std::string(times->settings), times->seconds});
      in_cue = true;
      continue;
    }
    const bool is_number =
        i + 1 < lines_.size() && !std::isnan(to_number(line)) && parse_cue_times(lines_[i + 1]);
    if (is_number || (lines_[i].empty() && format_ == "vtt")) in_cue = false;
    if (const std::string plain = without_markup(line, format_ == "vtt"); in_cue && !words_of(plain).empty())
      cues_.back().lines.emplace_back(trimmed(plain));
  }
}

}  // namespace asr
