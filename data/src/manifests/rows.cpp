#include <algorithm>
#include <unordered_map>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "manifests/locator.h"
#include "manifests/readers.h"

namespace asr {

Rows::Rows(Manifest& manifest, const std::filesystem::path& file, Wanted wanted)
    : manifest_(manifest),
      file_(std::ssize(manifest.files)),
      first_(manifest.utterances.size()),
      wanted_(wanted) {
  manifest.files.push_back(file.string());
}

void Rows::require_fit(Index line, std::size_t bytes) const {
  require(bytes <= limits::row_bytes,
          "{}:{}: this row is over the limit of {} MiB; put each utterance in a row of its own", name(), line,
          limits::row_bytes / limits::mib);
}

void Rows::add(Index line, Utterance utterance) {
  if (wants_audio() && (utterance.audio.empty() || utterance.audio.find('\0') != std::string::npos)) {
    skip(line, "the row names no audio file");
    return;
  }
  utterance.place = {file_, line};
  manifest_.utterances.push_back(std::move(utterance));
  has_offset_.push_back(true);
}

void Rows::add(Index line, Utterance utterance,
               FunctionRef<std::optional<double>(std::string_view)> seconds) {
  const auto first_of = [&](std::initializer_list<std::string_view> names) -> std::optional<double> {
    for (const std::string_view name : names) {
      if (const std::optional<double> value = seconds(name)) return value;
    }
    return std::nullopt;
  };
  const std::optional<double> offset = seconds("offset");
  Excerpt& excerpt = utterance.excerpt;
  excerpt.start = offset ? *offset : first_of({"start", "start_time", "begin_time"}).value_or(0);
  // To NeMo, a duration of 0 is the rest of the file.
  if (const double duration = seconds("duration").value_or(0); duration != 0)
    excerpt.end = excerpt.start + duration;
  if (!offset) excerpt.end = first_of({"end", "end_time", "stop"}).value_or(excerpt.end);
  const std::size_t before = has_offset_.size();
  add(line, std::move(utterance));
  if (has_offset_.size() > before) has_offset_.back() = offset.has_value();
}

void Rows::skip(Index line, std::string reason) {
  manifest_.skipped.push_back({{file_, line}, std::move(reason)});
}

// Without an offset, times are only a note of a clip's length or of where it was cut from, unless rows take
// different parts of one file.
void Rows::drop_idle_times(std::span<Utterance> added) const {
  std::unordered_map<std::string_view, std::optional<double>> starts;  // nothing, if they differ
  if (std::ranges::any_of(added, [](const Utterance& row) { return row.excerpt.start != 0; })) {
    for (const Utterance& row : added) {
      const auto [start, fresh] = starts.try_emplace(row.audio, row.excerpt.start);
      if (!fresh && start->second != row.excerpt.start) start->second.reset();
    }
  }
  for (std::size_t i = 0; i < added.size(); ++i) {
    if (!has_offset_[i] && (starts.empty() || starts.at(added[i].audio))) added[i].excerpt = {};
  }
}

void Rows::finish(std::span<const std::filesystem::path> bases) {
  if (!wants_audio()) return;
  std::vector<Utterance>& all = manifest_.utterances;
  const std::span<Utterance> added = std::span(all).subspan(first_);
  locate_audio(added, bases);
  drop_idle_times(added);
  const auto unsound = std::ranges::remove_if(added, [&](const Utterance& row) {
    if (row.excerpt.start >= 0 && row.excerpt.end > row.excerpt.start) return false;
    skip(row.place.line,
         "its times are not a span; give seconds as numbers from 0, with the end after the start");
    return true;
  });
  all.resize(all.size() - unsound.size());
}

std::vector<std::filesystem::path> Rows::usual_bases() const { return {folder(), "", folder() / ".."}; }

std::pair<std::string_view, std::string_view> split_first_word(std::string_view line) {
  line = trimmed(line);
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  return {word, trimmed(line.substr(word.size()))};
}

}  // namespace asr
