#include "plan/preparation.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/words.h"
#include "asr/data/corpus.h"
#include "asr/inference/restyling.h"
#include "distributed/collectives.h"

namespace asr {
namespace {

std::vector<Utterance*> labelled_rows(std::span<Dataset> sets) {
  std::vector<Utterance*> rows;
  for (Dataset& set : sets) {
    if (set.role == Role::test) continue;
    for (Utterance& row : set.corpus.utterances) rows.push_back(&row);
  }
  return rows;
}

// A row is bare only if most of its manifest is. Among cased rows, "ECG" is no row that has lost its case.
void add_bare_rows(Manifest& corpus, std::vector<Utterance*>& rows, std::vector<Restyler::Lacks>& wanted) {
  std::vector<Restyler::Lacks> own;
  std::map<Index, Index> caseless_lead;  // For each manifest, the rows that lack it minus those that do not.
  std::map<Index, Index> unpunctuated_lead;
  for (const Utterance& row : corpus.utterances) {
    own.push_back(Restyler::lacks(row.text));
    caseless_lead[corpus.source_of(row.place)] += own.back().letter_case ? 1 : -1;
    unpunctuated_lead[corpus.source_of(row.place)] += own.back().punctuation ? 1 : -1;
  }
  for (std::size_t i = 0; i < own.size(); ++i) {
    const Index source = corpus.source_of(corpus.utterances[i].place);
    const Restyler::Lacks lacks{own[i].letter_case && caseless_lead[source] > 0,
                                own[i].punctuation && unpunctuated_lead[source] > 0};
    if (!lacks.letter_case && !lacks.punctuation) continue;
    rows.push_back(&corpus.utterances[i]);
    wanted.push_back(lacks);
  }
}

}  // namespace

void segment_long_rows(Dataset& set, double max_seconds, int sample_rate, Drafter& drafter,
                       Communicator& peers, int threads, TrainingObserver& observer) {
  Manifest& corpus = set.corpus;
  measure_together(corpus, peers, threads,
                   [&](const Utterance& row) { return measure_speech(row, sample_rate, HUGE_VAL); });
  const auto is_long = [&](const Utterance& row) {
    return static_cast<double>(row.measured.samples) > max_seconds * sample_rate &&
           !words_of(row.text).empty();
  };
  std::vector<const Utterance*> long_rows;
  for (const Utterance& row : corpus.utterances) {
    if (is_long(row)) long_rows.push_back(&row);
  }
  if (long_rows.empty()) return;

  const std::vector<Drafter::Cut> cuts =
      drafter.segment(long_rows, std::min(max_seconds - 0.05, usual_span_seconds));
  std::vector<Utterance> rows;
  Segmentation total;
  for (auto cut = cuts.begin(); const Utterance& row : corpus.utterances) {
    if (!is_long(row)) {
      rows.push_back(row);
      continue;
    }
    const auto& [found, fault] = *cut++;
    total.add_counts(found);
    set.extra_spans += std::max<Index>(std::ssize(found.spans) - 1, 0);
    for (const SpeechSpan& span : found.spans) rows.push_back(row_of_span(row, span));
    if (found.spans.empty()) {
      corpus.skipped.push_back(
          {row.place, fault.empty()
                          ? row.audio + ": no part of it matches its text; check that they belong together"
                          : fault});
    } else if (2 * found.kept_words < found.words) {
      observer.note(fmt::format("{}: {}: {}; check that they belong together", corpus.where(row.place),
                                row.audio, found.describe_losses()));
    }
  }
  observer.note(fmt::format(
      "{}: cut {} rows of over {:g} s into {} spans; {}", name_of(set.role), long_rows.size(), max_seconds,
      rows.size() + long_rows.size() - corpus.utterances.size(), total.describe_losses()));
  corpus.utterances = std::move(rows);
}

void restyle_transcripts(std::span<Dataset> sets, const TextRules& rules, Drafter& drafter,
                         TrainingObserver& observer) {
  std::vector<Utterance*> rows;
  std::vector<Restyler::Lacks> wanted;
  for (Dataset& set : sets) {
    if (set.role != Role::test) add_bare_rows(set.corpus, rows, wanted);
  }
  const std::vector<Draft> drafts = drafter.transcribe(rows);
  Restyler restyler(rules.style);
  for (const Draft& draft : drafts) restyler.learn_from(draft.text);
  Index changed = 0;
  std::string example;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::string text = rules.normalize(restyler.restyle(rows[i]->text, drafts[i].text, wanted[i]));
    if (text == rows[i]->text) continue;
    if (changed++ == 0) example = text;
    rows[i]->text = std::move(text);
  }
  if (changed > 0)
    observer.note(
        fmt::format("text: {} transcripts lack case or punctuation, and get the model's own, as in \"{}\"",
                    changed, example));
}

// The model often takes an accent for another language, so a row's own counts only if the draft is near its
// text.
void find_speech_facts(std::span<Dataset> sets, const std::string& language, int sample_rate,
                       Drafter& drafter, TrainingObserver& observer) {
  const std::vector<Utterance*> rows = labelled_rows(sets);
  const std::vector<Draft> drafts = drafter.transcribe(rows);
  std::vector<bool> is_near;
  std::map<std::string, double> votes;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    is_near.push_back(letter_mismatch(rows[i]->text, drafts[i].text) < 0.5);
    if (!drafts[i].language.empty()) votes[drafts[i].language] += is_near[i] ? 1 : 1e-3;
  }
  const auto winner = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  const std::string usual = language.empty() && winner != votes.end() ? winner->first : language;

  std::map<std::string, Index> counts;
  std::size_t next = 0;
  for (Dataset& set : sets) {
    for (std::size_t i = 0; set.role != Role::test && i < set.corpus.utterances.size(); ++i, ++next) {
      const Draft& draft = drafts[next];
      const double seconds = static_cast<double>(rows[next]->measured.samples) / sample_rate;
      set.speech.push_back(is_near[next]
                               ? SpeechFacts{draft.language, draft.start, std::min(draft.end, seconds)}
                               : SpeechFacts{usual, 0, seconds});
      if (!language.empty()) set.speech.back().language = language;
      ++counts[set.speech.back().language];
    }
  }
  std::vector<std::string> parts;
  for (const auto& [code, count] : counts) {
    if (!code.empty()) parts.push_back(fmt::format("{} in {} rows", code, count));
  }
  if (language.empty() && !parts.empty())
    observer.note(fmt::format("language: {}; set the language if that is wrong", fmt::join(parts, ", ")));
}

}  // namespace asr
