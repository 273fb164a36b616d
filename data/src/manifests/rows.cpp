#include <algorithm>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "manifests/locator.h"
#include "manifests/readers.h"

namespace asr {

Rows::Rows(Manifest& manifest, const std::filesystem::path& file, Wanted wanted, SplitChoice split)
    : manifest_(manifest),
      file_(std::ssize(manifest.files)),
      first_(manifest.utterances.size()),
      first_skipped_(manifest.skipped.size()),
      wanted_(wanted),
      wanted_split_(std::move(split)) {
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
  if (!wants_text()) utterance.text.clear();
  manifest_.utterances.push_back(std::move(utterance));
  details_.push_back({.split = std::exchange(next_split_, {})});
}

void Rows::add(Index line, Utterance utterance, FunctionRef<std::optional<double>(std::string_view)> seconds,
               std::string channel, bool ends_at_duration) {
  const auto first_of = [&](std::initializer_list<std::string_view> names) -> std::optional<double> {
    for (const std::string_view name : names) {
      if (const std::optional<double> value = seconds(name)) return value;
    }
    return std::nullopt;
  };
  const std::optional<double> offset = seconds("offset");
  Excerpt& excerpt = utterance.excerpt;
  const std::optional<double> start = offset ? offset : first_of({"start", "start_time", "begin_time"});
  const std::optional<double> end = offset ? std::nullopt : first_of({"end", "end_time", "stop"});
  excerpt.start = start.value_or(0);
  // In NeMo's format, a duration of 0 means the rest of the file.
  if (const double duration = seconds("duration").value_or(0); duration != 0 && (start || ends_at_duration))
    excerpt.end = excerpt.start + duration;
  excerpt.end = end.value_or(excerpt.end);
  using Times = RowDetails::Times;
  const Times without_offset = start || end ? Times::start_and_end : Times::duration_of_file;
  const std::size_t before = details_.size();
  add(line, std::move(utterance));
  if (details_.size() == before) return;
  details_.back().times = offset ? Times::offset : without_offset;
  details_.back().channel = std::move(channel);
}

void Rows::skip(Index line, std::string reason) {
  manifest_.skipped.push_back({{file_, line}, std::move(reason)});
  skipped_splits_.push_back(std::exchange(next_split_, {}));
}

void Rows::note(const std::string& text) {
  if (!text.empty()) manifest_.notes.push_back(name() + ": " + text);
}

void Rows::keep_chosen_split() {
  note(splits_.choose(wanted_split_, name()));
  std::vector<Utterance>& all = manifest_.utterances;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < details_.size(); ++i) {
    if (!splits_.is_chosen(details_[i].split)) continue;
    std::swap(all[first_ + kept], all[first_ + i]);
    std::swap(details_[kept++], details_[i]);
  }
  all.resize(first_ + kept);
  details_.resize(kept);
  const auto others = std::ranges::remove_if(
      std::span(manifest_.skipped).subspan(first_skipped_), [&](const SkippedRow& row) {
        return !splits_.is_chosen(skipped_splits_[&row - &manifest_.skipped[first_skipped_]]);
      });
  manifest_.skipped.resize(manifest_.skipped.size() - others.size());
}

void Rows::finish(std::span<const std::filesystem::path> bases) {
  std::vector<Utterance>& all = manifest_.utterances;
  if (wants_audio()) note(resolve_channels(std::span(all).subspan(first_), details_));
  keep_chosen_split();
  const std::span<Utterance> added = std::span(all).subspan(first_);
  if (wants_audio()) {
    locate_audio(added, bases);
    note(resolve_times(added, details_));
  }
  std::vector<std::string> faults = read_named_transcripts(added, bases, manifest_.other_files);
  const auto invalid = std::ranges::remove_if(added, [&](const Utterance& row) {
    std::string& fault = faults[&row - added.data()];
    if (wants_audio() && !(row.excerpt.start >= 0 && row.excerpt.end > row.excerpt.start))
      fault = "its times are not a span; give seconds as numbers from 0, with the end after the start";
    if (!fault.empty()) skip(row.place.line, fault);
    return !fault.empty();
  });
  all.resize(all.size() - invalid.size());
}

std::vector<std::filesystem::path> Rows::usual_bases() const { return {folder(), "", folder() / ".."}; }

std::pair<std::string_view, std::string_view> split_first_word(std::string_view line) {
  line = trimmed(line);
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  return {word, trimmed(line.substr(word.size()))};
}

}  // namespace asr
