#include "asr/inference/evaluation.h"

#include <algorithm>
#include <map>

#include "asr/core/check.h"
#include "asr/inference/recognizer_access.h"
#include "recognizer_state.h"

namespace asr {

std::string Evaluation::summary() const {
  const Edits& words = errors.words;
  return fmt::format(
      "WER {:.2f}% ({} substitutions, {} deletions, {} insertions in {} words), CER {:.2f}%, {} "
      "utterances{}, "
      "{} scoring",
      100 * words.rate(), words.substitutions, words.deletions, words.insertions, words.reference_length,
      100 * errors.characters.rate(), errors.utterances,
      skipped > 0 ? fmt::format(", {} skipped", skipped) : "", scoring);
}

std::vector<Evaluation::Row> Evaluation::worst(Index count) const {
  std::vector<Row> wrong;
  std::ranges::copy_if(rows, std::back_inserter(wrong), [](const Row& row) { return row.words.total() > 0; });
  std::ranges::stable_sort(wrong, std::greater(),
                           [](const Row& row) { return std::pair(row.words.total(), row.words.rate()); });
  wrong.resize(std::min(std::ssize(wrong), count));
  return wrong;
}

std::vector<Evaluation::Confusion> Evaluation::commonest_confusions(Index count) const {
  std::map<WordPair, Index> counts;
  for (const Row& row : rows) {
    for (const WordPair& pair : word_errors(row.input.text, row.hypothesis)) ++counts[pair];
  }
  std::vector<Confusion> confusions;
  confusions.reserve(counts.size());
  for (const auto& [pair, times] : counts) confusions.push_back({pair, times});
  std::ranges::stable_sort(confusions, std::greater(), &Confusion::count);
  confusions.resize(std::min(std::ssize(confusions), count));
  return confusions;
}

Scoring scoring_like(const Recognizer& recognizer) {
  Scoring scoring = standard_scoring(RecognizerAccess::state(recognizer).loaded->model.description());
  scoring.hypothesis = scoring.reference;
  return scoring;
}

Evaluation evaluate(const Recognizer& recognizer, const Manifest& inputs, RowErrorHandler on_error,
                    const EvaluationOptions& options) {
  const Scoring scoring = options.scoring.value_or(
      standard_scoring(RecognizerAccess::state(recognizer).loaded->model.description()));
  const RowLogitsHandler& on_logits = options.on_logits;
  Evaluation evaluation{.scoring = scoring.name, .skipped = std::ssize(inputs.skipped)};
  const auto skip = [&](const Utterance& input, const Error& error) {
    ++evaluation.skipped;
    on_error(input, error);
  };
  const auto score = [&](const Utterance& input, const Recognition& result) {
    Evaluation::Row row{input};
    try {
      row.input.text = scoring.reference(input.text);
      row.hypothesis = scoring.hypothesis(result.transcript.text);
      row.words = evaluation.errors.add(row.input.text, row.hypothesis);
    } catch (const Error& error) {
      skip(input, error);
      return;
    }
    if (row.words.total() > 0) row.timed = result.transcript.words;
    if (on_logits) on_logits(row, result.logits);
    evaluation.rows.push_back(std::move(row));
  };
  transcribe_rows(recognizer, inputs, score, skip,
                  {.stop = options.stop,
                   .keep_logits = static_cast<bool>(on_logits),
                   .on_progress = options.on_progress});
  require(evaluation.errors.words.reference_length > 0,
          "{}: no row has both readable audio and a transcript to score", inputs.name);
  return evaluation;
}

}  // namespace asr
