#include "asr/inference/subtitle_script.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "asr/core/words.h"
#include "asr/inference/transcript_formats.h"

namespace asr {

std::vector<Script::TimedCue> Script::cues(const Transcript& aligned) const {
  std::vector<TimedCue> timed;
  if (format_.empty() && cues_.size() < 2) return timed;
  std::span<const Word> rest = aligned.words;
  for (const SourceCue& cue : cues_) {
    // One aligned word may span several written tokens, since lone punctuation is attached to its neighbour.
    Index left = 0;
    for (const std::string& line : cue.lines) left += std::ssize(words_of(line));
    std::size_t count = 0;
    for (; left > 0; ++count) left -= std::ssize(words_of(rest[count].text));
    const std::span<const Word> words = rest.first(count);
    rest = rest.subspan(count);

    const double last_end = timed.empty() ? 0 : timed.back().end;
    const double start = words.empty() ? last_end : words.front().start;
    double end = words.empty() ? start : words.back().end;
    // A subtitle that nobody speaks, such as "[music]", keeps its original duration if there is room.
    if (std::ranges::all_of(words, [](const Word& word) { return word.match == Word::Match::unspoken; }))
      end = std::max(end, start + cue.seconds);
    if (!timed.empty())
      timed.back().end = std::clamp(start, timed.back().start, std::max(last_end, timed.back().start));
    timed.push_back({start, end, words, format_.empty() ? std::vector<std::string>() : cue.lines});
  }
  return timed;
}

std::optional<std::string> Script::retimed(const Transcript& aligned, std::string_view format,
                                           double audio_end) const {
  if (format != format_) return std::nullopt;
  std::vector<std::string> lines(lines_.size());
  std::ranges::transform(lines_, lines.begin(), without_inner_times);
  const std::vector<Cue> timed = cues_of(aligned, *this, audio_end);
  for (std::size_t i = 0; i < cues_.size(); ++i)
    lines[cues_[i].times_line] =
        cue_times(timed[i].start, timed[i].end, format == "srt" ? ',' : '.') + cues_[i].settings;
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace asr
