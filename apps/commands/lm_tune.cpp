#include <fmt/format.h>

#include "asr/core/output_file.h"
#include "asr/inference/lm_tuning.h"
#include "commands.h"
#include "options/compute.h"
#include "options/model_options.h"
#include "options/scoring_option.h"
#include "options/search.h"
#include "terminal/console.h"
#include "terminal/row_errors.h"

namespace asr::app {
namespace {

struct LmTuneArguments {
  std::string model;
  std::vector<std::string> manifests;
  ScoringOption scoring;
  SearchArguments search;
  ComputeOptions compute;
};

std::string describe_trial(const LmWeights& weights, double word_error_rate) {
  return fmt::format("weight {:g}, word bonus {:g}: WER {:.2f}%", weights.weight, weights.word_bonus,
                     100 * word_error_rate);
}

int tune(const LmTuneArguments& args) {
  if (args.manifests.empty()) throw UsageError("--manifest is required");
  const Recognizer recognizer = args.search.open(args.compute.open(), args.model);
  const std::shared_ptr<const LanguageModel> language_model = recognizer.search().language_model;
  if (!language_model) throw UsageError("--lm is required");
  require_replaceable(language_model->weights_file());
  const Manifest dev = read_manifests(args.manifests, Wanted::both, "dev");
  const RowErrors errors(dev);
  const LmTuningResult best = tune_language_model(
      recognizer, dev, args.scoring.open(), errors,
      [](const LmWeights& weights, double rate) { print_note(describe_trial(weights, rate)); });
  print_result(fmt::format("{}, from {:.2f}% greedy, {} scoring",
                           describe_trial(best.weights, best.word_error_rate),
                           100 * best.greedy_word_error_rate, best.scoring));
  language_model->store_weights(best.weights, best.closed_vocabulary);
  print_note("stored in " + language_model->weights_file().string());
  return errors.exit_status();
}

}  // namespace

Action define_lm_tune(Options& options) {
  const auto args = std::make_shared<LmTuneArguments>();
  options.required("--model", "MODEL", args->model, model_help);
  options.manifests("--manifest,--dev", args->manifests,
                    "Dev set to tune on; its text must not be in the language model's training data");
  args->scoring.define(options);
  args->search.define(options, SearchArguments::Weights::tuned);
  args->compute.define(options);
  return [args] { return tune(*args); };
}

}  // namespace asr::app
