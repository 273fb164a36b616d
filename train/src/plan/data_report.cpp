#include "plan/data_report.h"

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/units.h"
#include "asr/data/corpus.h"

namespace asr {

void report_dataset(std::string_view title, const Dataset& set, double max_skipped_share, int sample_rate,
                    TrainingObserver& observer) {
  constexpr std::size_t max_listed = 20;
  const Manifest& corpus = set.corpus;
  set.require_usable();
  for (const std::string& note : corpus.notes) observer.note(note);
  for (const SkippedRow& row : std::span(corpus.skipped).first(std::min(max_listed, corpus.skipped.size())))
    observer.note("skipping " + corpus.describe(row));
  observer.note(fmt::format(
      "{}: {} utterances, {}; {} skipped{}", title, corpus.utterances.size(),
      format_duration(static_cast<double>(total_samples(corpus)) / sample_rate), corpus.skipped.size(),
      corpus.skipped.size() > max_listed ? fmt::format(", of which the first {} are listed", max_listed)
                                         : ""));
  require(set.skipped_share() <= max_skipped_share, for_setting("max_skipped_share"),
          "{}: {} of its {} rows would be skipped, which is over {:g}%; mend them, or train without them by "
          "raising the limit to {:g}",
          corpus.name, corpus.skipped.size(),
          std::ssize(corpus.skipped) + std::ssize(corpus.utterances) - set.extra_spans,
          100 * max_skipped_share, std::min(1.0, std::floor((100 * set.skipped_share()) + 1) / 100));
}

void require_each_dev_set(std::span<const std::string> manifests, const Manifest& corpus) {
  std::vector<bool> usable(manifests.size());
  for (const Utterance& row : corpus.utterances) {
    if (const Index source = corpus.source_of(row.place); source < std::ssize(usable)) usable[source] = true;
  }
  for (std::size_t i = 0; i < usable.size(); ++i)
    require(usable[i],
            "{}: none of its rows is usable; check this manifest on its own, to see the reason for each",
            manifests[i]);
}

void warn_of_leaks(std::span<const Dataset> sets, TrainingObserver& observer) {
  const std::vector<Repeat> repeats = find_repeats(sets);
  for (const Dataset& set : sets) {
    const auto is_trained_on = [&](const Repeat& repeat) {
      return repeat.set == &set && repeat.crosses_sets() && repeat.earlier_set->role == Role::train;
    };
    const auto first = std::ranges::find_if(repeats, is_trained_on);
    if (first == repeats.end()) continue;
    observer.note(fmt::format("{}: {} of its recordings are also trained on, which flatters its WER: {}",
                              name_of(set.role), std::ranges::count_if(repeats, is_trained_on),
                              first->describe()));
  }
}

void warn_of_digits(const Vocabulary& known, const Manifest& corpus, TrainingObserver& observer) {
  const auto has_digits = [](const Utterance& row) {
    return row.text.find_first_of("0123456789") != std::string::npos;
  };
  const auto first = std::ranges::find_if(corpus.utterances, has_digits);
  if (first == corpus.utterances.end() || known.blank() == 0 ||
      known.characters().find_first_of(U"0123456789") != std::u32string::npos)
    return;
  observer.note(
      fmt::format("{}: has figures, which the model has never written; spell them out as they are said. Rows "
                  "with figures: {}",
                  corpus.where(first->place), std::ranges::count_if(corpus.utterances, has_digits)));
}

}  // namespace asr
