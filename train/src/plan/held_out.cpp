#include "plan/held_out.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "asr/core/units.h"
#include "asr/data/corpus.h"

namespace asr {
namespace {

struct RowGroup {
  std::vector<std::size_t> rows;
  Index samples = 0;
};

// The groups are in the order of their first rows, so they do not depend on where the corpus is stored.
std::vector<RowGroup> group_rows(const Manifest& corpus, FunctionRef<std::string(const Utterance&)> key_of) {
  std::map<std::string, std::size_t> places;
  std::vector<RowGroup> groups;
  for (std::size_t i = 0; i < corpus.utterances.size(); ++i) {
    const auto [place, is_new] = places.try_emplace(key_of(corpus.utterances[i]), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].rows.push_back(i);
    groups[place->second].samples += corpus.utterances[i].measured.samples;
  }
  return groups;
}

// Returns groups that add up to between half and twice `wanted`, or none if the groups are too large for
// that.
std::vector<RowGroup> draw_groups(std::vector<RowGroup> groups, Index wanted, Random random) {
  random.shuffle(groups);
  std::vector<RowGroup> drawn;
  Index samples = 0;
  for (RowGroup& group : groups) {
    if (samples >= wanted || samples + group.samples > 2 * wanted) continue;
    samples += group.samples;
    drawn.push_back(std::move(group));
  }
  return 2 * samples >= wanted ? drawn : std::vector<RowGroup>();
}

void append_row(Dataset& from, std::size_t row, Dataset& to) {
  to.corpus.utterances.push_back(std::move(from.corpus.utterances[row]));
  to.labels.push_back(std::move(from.labels[row]));
  if (!from.speech.empty()) to.speech.push_back(std::move(from.speech[row]));
}

void move_rows(Dataset& train, const std::vector<bool>& is_held_out, Dataset& dev) {
  Dataset kept{Role::train};
  Dataset held{Role::dev, {.name = train.corpus.name, .files = train.corpus.files, .first_files = {0}}};
  for (std::size_t i = 0; i < is_held_out.size(); ++i) append_row(train, i, is_held_out[i] ? held : kept);
  train.corpus.utterances = std::move(kept.corpus.utterances);
  train.labels = std::move(kept.labels);
  train.speech = std::move(kept.speech);

  const Index shift = std::ssize(held.corpus.files);
  for (std::size_t i = 0; i < dev.labels.size(); ++i) {
    dev.corpus.utterances[i].place.file += shift;
    append_row(dev, i, held);
  }
  for (const Index first : dev.corpus.first_files) held.corpus.first_files.push_back(first + shift);
  std::ranges::move(dev.corpus.files, std::back_inserter(held.corpus.files));
  dev = std::move(held);
}

}  // namespace

std::string hold_out(Dataset& train, Dataset& dev, int sample_rate, Random random) {
  constexpr std::size_t fewest_rows = 10;
  const Manifest& corpus = train.corpus;
  if (corpus.utterances.size() < fewest_rows) return {};
  const Index wanted = std::min(total_samples(corpus) * 8 / 100, Index{1800} * sample_rate);
  // Rows with the same samples stay together, so that a duplicate is never on both sides.
  const auto by_samples = [](const Utterance& row) { return std::to_string(row.measured.digest); };
  const auto by_file = [&](const Utterance& row) {
    return row.excerpt.is_whole() ? by_samples(row) : row.audio;
  };

  std::vector<RowGroup> drawn;
  std::string source;
  const auto has_speaker = [](const Utterance& row) { return !row.speaker.empty(); };
  if (std::ranges::all_of(corpus.utterances, has_speaker)) {
    drawn = draw_groups(group_rows(corpus, [](const Utterance& row) { return row.speaker; }), wanted, random);
    source = fmt::format("all those of {} of the speakers", drawn.size());
  }
  if (drawn.empty() &&
      std::ranges::any_of(corpus.utterances, [](const Utterance& row) { return !row.excerpt.is_whole(); })) {
    drawn = draw_groups(group_rows(corpus, by_file), wanted, random);
    source = fmt::format("all those of {} of the recordings", drawn.size());
  }
  if (drawn.empty()) {
    drawn = draw_groups(group_rows(corpus, by_samples), wanted, random);
    source = "at random, so their speakers may also be trained on";
  }
  if (drawn.empty()) return {};

  std::vector<bool> is_held_out(corpus.utterances.size());
  Index samples = 0;
  for (const RowGroup& group : drawn) {
    for (const std::size_t row : group.rows) is_held_out[row] = true;
    samples += group.samples;
  }
  move_rows(train, is_held_out, dev);
  return fmt::format("{} rows, {}, {}", std::ranges::count(is_held_out, true),
                     format_duration(static_cast<double>(samples) / sample_rate), source);
}

}  // namespace asr
