#include "manifests/columns.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <unordered_set>

#include "asr/core/check.h"
#include "asr/core/parse.h"
#include "asr/core/words.h"
#include "asr/data/audio_stream.h"

namespace asr {
namespace {

std::string in_lower_case(std::string_view text) {
  std::string lower(trimmed(text));
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

bool takes_several_parts_of_a_file(std::span<const Utterance*> rows) {
  std::unordered_map<std::string_view, double> starts;
  return std::ranges::any_of(rows, [&](const Utterance* row) {
    return starts.try_emplace(row->audio, row->excerpt.start).first->second != row->excerpt.start;
  });
}

// Returns an audio file's duration, but stops decoding shortly after `enough` seconds. Returns nullopt if the
// file cannot be read.
std::optional<double> seconds_in(const std::string& file, double enough) {
  constexpr int sample_rate = 8000;
  try {
    AudioStream audio(file, sample_rate);
    double seconds = 0;
    for (std::span<const float> block = audio.next(); !block.empty() && seconds < enough;
         block = audio.next())
      seconds += static_cast<double>(block.size()) / sample_rate;
    return seconds;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// True if the audio files are segments that were already cut out, judging by a sample of rows. Such a file is
// about as long as its row's time span, and too short to contain that span.
bool are_cut_already(std::vector<const Utterance*> rows) {
  constexpr double max_padding = 1;
  constexpr std::size_t max_opened = 16;
  std::erase_if(rows, [](const Utterance* row) { return !(row->excerpt.start > 0); });
  int votes = 0;
  for (std::size_t i = 0; i < rows.size(); i += (rows.size() / max_opened) + 1) {
    const Excerpt& span = rows[i]->excerpt;
    const bool has_end = std::isfinite(span.end);
    const double length = span.end - span.start;
    const std::optional<double> seconds =
        seconds_in(rows[i]->audio, has_end ? length + (2 * max_padding) : span.start);
    if (!seconds) continue;
    const bool is_cut = has_end ? std::abs(*seconds - length) < std::min(max_padding, span.end - *seconds)
                                : *seconds < span.start;
    votes += is_cut ? 1 : -1;
  }
  return votes > 0;
}

// Parses a channel column. A, L and left are 1; B, R and right are 2; a number is returned unchanged. Any
// other text gives nullopt.
std::optional<int> channel_number(const std::string& value) {
  const std::string name = in_lower_case(value);
  if (name == "a" || name == "l" || name == "left") return 1;
  if (name == "b" || name == "r" || name == "right") return 2;
  const double number = to_number(name);
  return number >= 0 && number < 256 && number == std::floor(number) ? std::optional(static_cast<int>(number))
                                                                     : std::nullopt;
}

}  // namespace

std::string resolve_times(std::span<Utterance> rows, std::span<const RowDetails> details) {
  std::vector<const Utterance*> timed;
  std::unordered_set<std::string_view> divided;  // The audio files for which some row has an offset.
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (details[i].times == RowDetails::Times::offset && rows[i].excerpt.start > 0)
      divided.insert(rows[i].audio);
    if (details[i].times == RowDetails::Times::start_and_end) timed.push_back(&rows[i]);
  }
  const bool are_parts = takes_several_parts_of_a_file(timed);
  const bool are_notes = !are_parts && are_cut_already(timed);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Excerpt& excerpt = rows[i].excerpt;
    const bool has_span = details[i].times == RowDetails::Times::start_and_end;
    if (details[i].times == RowDetails::Times::offset || (has_span && are_parts) ||
        divided.contains(rows[i].audio))
      continue;
    if (has_span && are_notes) {
      excerpt = {.channel = excerpt.channel};
    } else if (excerpt.start == 0) {
      if (has_span) excerpt.listed_slack = 0.1;
      if (excerpt.end > 0) excerpt.listed_seconds = excerpt.end;
      excerpt.end = Excerpt().end;
    }
  }
  return are_notes ? "its clips are already cut to their start and end times, so they are read whole" : "";
}

std::string resolve_channels(std::span<Utterance> rows, std::span<const RowDetails> details) {
  bool from_zero = false;
  int highest = -1;
  for (const RowDetails& row : details) {
    if (row.channel.empty()) continue;
    const std::optional<int> number = channel_number(row.channel);
    // The column does not name audio channels; it may name a TV channel, for example.
    if (!number) return {};
    from_zero = from_zero || number == 0;
    highest = std::max(highest, *number);
  }
  if (highest < 0) return {};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (const std::optional<int> number = channel_number(details[i].channel))
      rows[i].excerpt.channel = *number + (from_zero && !std::isnan(to_number(details[i].channel)) ? 1 : 0);
  }
  return fmt::format("each row uses the channel that it names, counting from {}", from_zero ? "0" : "1 or A");
}

std::string SplitColumn::add(std::string_view split) {
  std::string name = in_lower_case(split);
  ++rows_[name];
  return name;
}

std::string SplitColumn::choose(const SplitChoice& wanted, const std::string& file) {
  if (wanted.name == every_split || (rows_.size() < 2 && !wanted.is_named_by_user)) return {};
  require(rows_.size() > rows_.count(""),
          "{}: has no column split to take {} from; give the file's name alone", file, wanted.name);
  std::vector<std::string_view> names{wanted.name};
  for (const std::string_view others :
       {"train training", "dev valid validation val development", "test eval testing evaluation"}) {
    if (words_of(others)[0] == wanted.name) names = words_of(others);
  }
  for (const std::string_view name : names) {
    const auto found = rows_.find(in_lower_case(name));
    if (found == rows_.end()) continue;
    chosen_ = found->first;
    return fmt::format("only the {} rows of its split {} are read", found->second, found->first);
  }
  names.clear();
  for (const auto& [name, count] : rows_) {
    if (names.size() < 10) names.push_back(name);
  }
  fail("{}: has no split {}, only {}; choose one as {}:SPLIT, or all as {}:{}", file, wanted.name,
       fmt::format("{}", fmt::join(names, ", ")), file, file, every_split);
}

}  // namespace asr
