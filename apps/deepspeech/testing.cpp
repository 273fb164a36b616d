// Test reports in DeepSpeech's own layout, which people's scripts parse.

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/core/output_file.h"
#include "asr/data/corpus.h"
#include "asr/inference/evaluation.h"
#include "asr/losses/ctc.h"
#include "deepspeech/source.h"
#include "deepspeech/stages.h"
#include "terminal/console.h"
#include "terminal/row_errors.h"

namespace asr::app {
namespace {

using Json = nlohmann::ordered_json;

struct Sample {
  const Evaluation::Row* row;
  CharacterErrors characters;
  double loss;  // the CTC loss; NaN if the model cannot spell the reference
};

double ctc_loss_of(Context& host, const std::vector<float>& logits, const std::string& text,
                   const Vocabulary& vocabulary) {
  try {
    const Labels labels = vocabulary.encode(text);
    return ctc_loss(host, Sequence::from_host(host, {&logits, 1}, vocabulary.classes()), {&labels, 1})
        .to_host(host)[0];
  } catch (const Error&) {
    return std::numeric_limits<double>::quiet_NaN();
  }
}

// DeepSpeech names a record of a sample database (.sdb) as FILE:INDEX, counting from 0.
std::string name_of(const Utterance& input) {
  return input.excerpt.stored_at == 0 ? input.audio : fmt::format("{}:{}", input.audio, input.place.line - 1);
}

// Sorts the utterances by error rate, the lowest first; ties go to the higher loss.
std::vector<Sample> ranked(const Evaluation& evaluation, std::span<const double> losses, bool by_characters) {
  std::vector<Sample> samples;
  samples.reserve(evaluation.rows.size());
  for (const Evaluation::Row& row : evaluation.rows) {
    ErrorRates own;
    own.add(row.input.text, row.hypothesis);
    samples.push_back({&row, own.characters, losses[samples.size()]});
  }
  std::ranges::stable_sort(samples, {}, [&](const Sample& sample) {
    return std::pair(by_characters ? sample.characters.rate() : sample.row->words.rate(),
                     std::isnan(sample.loss) ? 0 : -sample.loss);
  });
  return samples;
}

void print_report(const std::string& file, const Evaluation& evaluation, std::span<const Sample> samples,
                  std::size_t count) {
  double loss_sum = 0;
  double losses = 0;
  for (const Sample& sample : samples) {
    loss_sum += std::isfinite(sample.loss) ? sample.loss : 0;
    losses += std::isfinite(sample.loss) ? 1 : 0;
  }
  print_result(fmt::format("Test on {} - WER: {:f}, CER: {:f}, loss: {:f}", printable(file),
                           std::min(1.0, evaluation.errors.words.rate()),
                           std::min(1.0, evaluation.errors.characters.rate()),
                           losses > 0 ? loss_sum / losses : std::nan("")));
  const std::string rule(80, '-');
  print_result(rule);
  count = std::min(count, samples.size());
  for (const auto& [title, first] : {std::pair{"Best", std::size_t{0}},
                                     {"Median", (samples.size() - count) / 2},
                                     {"Worst", samples.size() - count}}) {
    if (count > 0) print_result(fmt::format("{} WER: \n{}", title, rule));
    for (const auto& [row, characters, loss] : samples.subspan(first, count)) {
      print_result(fmt::format(
          "WER: {:f}, CER: {:f}, loss: {:f}\n - wav: file://{}\n - src: \"{}\"\n - res: \"{}\"\n{}",
          row->words.rate(), characters.rate(), loss, printable(name_of(row->input)),
          printable(row->input.text), printable(row->hypothesis), rule));
    }
  }
}

Json to_json(const Sample& sample) {
  const auto& [row, characters, loss] = sample;
  return {{"wav_filename", name_of(row->input)},
          {"src", row->input.text},
          {"res", row->hypothesis},
          {"loss", loss},
          {"char_distance", characters.edits},
          {"char_length", characters.reference_length},
          {"word_distance", row->words.total()},
          {"word_length", row->words.reference_length},
          {"cer", characters.rate()},
          {"wer", row->words.rate()}};
}

}  // namespace

NativeDecoding decoding_of(const Flags& flags) {
  Words words{"--beam", flags.text("beam_width")};
  if (const std::string scorer = flags.text("scorer_path"); !scorer.empty())
    words =
        words +
        Words{"--lm", scorer, "--lm-weight", flags.text("lm_alpha"), "--word-bonus", flags.text("lm_beta")};
  if (flags.number("cutoff_prob") < 1)
    words =
        words + Words{"--beam-mass", flags.text("cutoff_prob"), "--beam-labels", flags.text("cutoff_top_n")};
  if (const std::string alphabet = alphabet_file(flags); !alphabet.empty())
    words = words + Words{"--alphabet", alphabet};
  return NativeDecoding(words + compute_words(flags));
}

int test(const Flags& flags, const StoredModel& model) {
  const NativeDecoding native = decoding_of(flags);
  const Recognizer recognizer = native.open(model);
  Context host(Device::cpu(), {.threads = 1});
  const Index limit = limit_of(flags, "test");
  Json all = Json::array();
  Index skipped = 0;
  for (const std::string& file : flags.list("test_files")) {
    print_native(Words{"eval", "--model", model.file.path().string(), "--manifest", file} +
                 (limit == 0 ? Words() : Words{"--limit", std::to_string(limit)}) + native.words);
    print_result("Testing model on " + printable(file));
    Manifest inputs = read_manifest(file, Wanted::both, "test");
    limit_rows(inputs, limit, false, false);
    Evaluation evaluation;
    std::vector<double> losses;
    const auto add_loss = [&](const Evaluation::Row& row, const std::vector<float>& logits) {
      losses.push_back(ctc_loss_of(host, logits, row.input.text, model.description.vocabulary));
    };
    try {
      evaluation = evaluate(recognizer, inputs, RowErrors(inputs),
                            {training_text_scoring(model.description), add_loss});
    } catch (const Error& error) {
      print_error(describe(error));
      ++skipped;
      continue;
    }
    const std::vector<Sample> samples =
        ranked(evaluation, losses, model.description.vocabulary.is_of_bytes());
    print_report(file, evaluation, samples, flags.integer("report_count"));
    for (const Sample& sample : samples) all.push_back(to_json(sample));
    skipped += evaluation.skipped;
  }
  if (const std::string output = flags.text("test_output_file"); !output.empty())
    replace_file(output, json_text(all) + "\n");
  return skipped == 0 ? 0 : 1;
}

int infer_one(const Flags& flags, const StoredModel& model) {
  const NativeDecoding native = decoding_of(flags);
  const std::string audio = flags.text("one_shot_infer");
  print_native(Words{"decode", "--model", model.file.path().string(), audio} + native.words);
  const Recognizer recognizer = native.open(model);
  const auto print = [](const Utterance&, const Recognition& result) {
    print_result(printable(result.transcript.text));
  };
  const Manifest inputs = list_recordings({&audio, 1});
  const RowErrors errors(inputs);
  transcribe_rows(recognizer, inputs, print, errors);
  return errors.exit_status();
}

}  // namespace asr::app
