#include "evaluation.h"

#include <algorithm>
#include <map>

#include "asr/core/check.h"
#include "asr/losses/ctc.h"

namespace asr::app {
namespace {

double loss_of(Context& host, const std::vector<float>& logits, const std::string& text,
               const Vocabulary& vocabulary) {
  try {
    const Labels labels = vocabulary.encode(text);
    return ctc_loss(host, Sequence::from_host(host, {&logits, 1}, vocabulary.classes()), {&labels, 1})
        .to_host(host)[0];
  } catch (const Error&) {
    return std::numeric_limits<double>::quiet_NaN();
  }
}

}  // namespace

std::string Evaluation::summary() const {
  const Edits& words = errors.words;
  return fmt::format(
      "WER {:.2f}% ({} substitutions, {} deletions, {} insertions in {} words), CER {:.2f}%, {} utterances{}",
      100 * words.rate(), words.substitutions, words.deletions, words.insertions, words.reference_length,
      100 * errors.characters.rate(), errors.utterances,
      skipped > 0 ? fmt::format(", {} skipped", skipped) : "");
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

Evaluation evaluate(const Transcriber& transcriber, int threads, const Manifest& inputs, bool with_losses) {
  Context host(Device::cpu(), {.threads = 1});
  Evaluation evaluation;
  const auto score = [&](const Utterance& input, const Transcriber::Result& result) {
    Evaluation::Row& row = evaluation.rows.emplace_back(Evaluation::Row{input, result.transcript.text});
    row.input.text = transcriber.model().description().text_rules.normalize(input.text);
    row.words = evaluation.errors.add(row.input.text, row.hypothesis);
    if (row.words.total() > 0) row.timed = result.transcript.words;
    if (with_losses)
      row.loss = loss_of(host, result.logits, row.input.text, transcriber.model().description().vocabulary);
  };
  evaluation.skipped =
      transcribe_files(transcriber, threads, inputs, score,
                       with_losses ? Transcriber::Keep::logits_too : Transcriber::Keep::words);
  require(evaluation.errors.words.reference_length > 0,
          "{}: no row has both readable audio and a transcript to score", inputs.name);
  return evaluation;
}

}  // namespace asr::app
