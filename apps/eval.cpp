#include <nlohmann/json.hpp>

#include "commands.h"
#include "compute.h"
#include "console.h"
#include "transcription.h"

namespace asr::app {
namespace {

struct Arguments {
  std::string model;
  std::string manifest;
  bool json = false;
  SearchArguments search;
  ComputeOptions compute;
};

int eval(const Arguments& args) {
  const std::unique_ptr<Context> ctx = args.compute.open();
  const Evaluation result =
      evaluate(Recognizer(*ctx, args.model, args.search.options()), ctx->threads(), args.manifest);
  const Edits& words = result.errors.words;
  if (args.json) {
    print_json({{"wer", words.rate()},
                {"cer", result.errors.characters.rate()},
                {"utterances", result.errors.utterances},
                {"words", words.reference_length},
                {"substitutions", words.substitutions},
                {"deletions", words.deletions},
                {"insertions", words.insertions},
                {"skipped", result.skipped}});
  } else {
    print_result(result.summary());
  }
  return result.skipped == 0 ? 0 : 1;
}

}  // namespace

Action define_eval(Options& options) {
  const auto args = std::make_shared<Arguments>();
  options.required("--model", "MODEL", args->model, "A model file or a run directory");
  options.required("--manifest", "CSV", args->manifest, "Recordings with their transcripts");
  options.flag("--json", args->json, "Print one JSON object, with rates as fractions");
  args->search.define(options);
  args->compute.define(options);
  return [args] { return eval(*args); };
}

}  // namespace asr::app
