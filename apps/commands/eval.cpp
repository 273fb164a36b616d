#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "asr/core/output_file.h"
#include "asr/data/corpus.h"
#include "asr/inference/evaluation.h"
#include "asr/inference/transcript_formats.h"
#include "commands.h"
#include "options/channel_option.h"
#include "options/compute.h"
#include "options/default_model.h"
#include "options/scoring_option.h"
#include "options/search.h"
#include "output/output.h"
#include "terminal/console.h"
#include "terminal/decoding_progress.h"
#include "terminal/profile_table.h"
#include "terminal/row_errors.h"

namespace asr::app {
namespace {

using Json = nlohmann::ordered_json;

struct EvalArguments {
  std::string model;
  std::vector<std::string> manifests;
  bool json = false;
  std::optional<Index> worst;
  std::optional<Index> limit;
  std::string trn;
  bool force = false;
  bool profile = false;
  ScoringOption scoring;
  SearchArguments search;
  ChannelOption channels;
  ComputeOptions compute;
};

// sclite reads the speaker from before an id's first underscore, so every id starts with the speaker "all".
void write_trn(const std::filesystem::path& folder, const Evaluation& evaluation) {
  std::string references;
  std::string hypotheses;
  for (const Evaluation::Row& row : evaluation.rows) {
    const std::string name =
        fmt::format("all_{}_{}", &row - evaluation.rows.data() + 1, output_name(row.input));
    references += to_trn(name, row.input.text);
    hypotheses += to_trn(name, row.hypothesis);
  }
  replace_file(folder / "ref.trn", references);
  replace_file(folder / "hyp.trn", hypotheses);
}

void print_as_json(const Evaluation& evaluation, std::optional<Index> worst) {
  const Edits& words = evaluation.errors.words;
  Json object{{"wer", words.rate()},
              {"cer", evaluation.errors.characters.rate()},
              {"utterances", evaluation.errors.utterances},
              {"words", words.reference_length},
              {"substitutions", words.substitutions},
              {"deletions", words.deletions},
              {"insertions", words.insertions},
              {"skipped", evaluation.skipped},
              {"scoring", evaluation.scoring}};
  if (worst) {
    object["worst"] = object["confusions"] = Json::array();
    for (const auto& [input, hypothesis, edits, timed] : evaluation.worst(*worst))
      object["worst"].push_back({{"audio", input.audio},
                                 {"errors", edits.total()},
                                 {"reference", input.text},
                                 {"hypothesis", hypothesis}});
    for (const auto& [pair, count] : evaluation.commonest_confusions(*worst))
      object["confusions"].push_back(
          {{"reference", pair.first}, {"hypothesis", pair.second}, {"count", count}});
  }
  print_json(object);
}

void print_worst(const Evaluation& evaluation, Index count) {
  print_result("\nThe worst utterances:");
  for (const auto& [input, hypothesis, edits, timed] : evaluation.worst(count)) {
    print_result(fmt::format("{:>5}  {}\n       said: {}\n       got:  {}", edits.total(),
                             printable(input.audio), printable(input.text), printable(hypothesis)));
  }
  print_result("\nThe commonest confusions:");
  const auto shown = [](const std::string& word) { return word.empty() ? "(nothing)" : printable(word); };
  for (const auto& [pair, times] : evaluation.commonest_confusions(count))
    print_result(fmt::format("{:>5}  {} -> {}", times, shown(pair.first), shown(pair.second)));
}

int eval(const EvalArguments& args) {
  if (args.manifests.empty()) throw UsageError("--manifest is required");
  const std::shared_ptr<Context> ctx = args.compute.open();

  Manifest inputs = args.channels.applied_to(read_manifests(args.manifests, Wanted::both, "test"));
  limit_rows(inputs, args.limit.value_or(0), false, false);
  if (!args.trn.empty()) {
    OutputGuard guard(args.force);
    guard.add_inputs(inputs);
    args.search.add_inputs_to(guard);
    for (const char* name : {"ref.trn", "hyp.trn"}) guard.check(std::filesystem::path(args.trn) / name);
  }
  const std::string model = args.search.model_for(args.model);
  if (needs_first_download(model)) require_some_audio(inputs);
  const std::optional<Scoring> scoring = args.scoring.open();
  const Recognizer recognizer = args.search.open(ctx, model);
  std::optional<Profile> profile;
  if (args.profile) profile.emplace(*ctx);
  const Evaluation evaluation = [&] {
    const Profile::Step step(*ctx);
    const RowErrors errors(inputs);
    DecodingProgress progress(inputs);
    return evaluate(recognizer, inputs, errors, {.scoring = scoring, .on_progress = progress.callback()});
  }();
  if (profile) print_profile(profile->summarize(), "the whole set");
  if (args.json) {
    print_as_json(evaluation, args.worst);
  } else {
    print_result(evaluation.summary());
    if (args.worst && evaluation.errors.words.total() > 0) print_worst(evaluation, *args.worst);
  }
  if (!args.trn.empty()) write_trn(args.trn, evaluation);
  return evaluation.skipped == 0 ? 0 : 1;
}

}  // namespace

Action define_eval(Options& options) {
  const auto args = std::make_shared<EvalArguments>();
  define_model_with_default(options, args->model);
  options.manifests("--manifest", args->manifests,
                    "Test set: a manifest of recordings with their transcripts");
  args->channels.define(options, false);
  options.count("--limit", args->limit, -1'000'000'000, 1'000'000'000,
                "Use only the N smallest files; a negative N takes the largest");
  args->scoring.define(options);
  options.flag("--json", args->json, "Print one JSON object, with WER and CER as fractions");
  options.count("--worst", args->worst, 1, 1'000'000,
                "Also list this many of the worst utterances and commonest word confusions");
  options.text("--trn", "DIR", args->trn, "Write ref.trn and hyp.trn to this folder, for NIST's sclite");
  OutputGuard::define(options, args->force);
  options.flag("--profile", args->profile, "Print the time spent in each kernel");
  args->search.define(options);
  args->compute.define(options);
  return [args] { return eval(*args); };
}

}  // namespace asr::app
