#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/cores.h"
#include "asr/core/output_file.h"
#include "asr/train/fine_tuning.h"
#include "commands.h"
#include "commands/check_report.h"
#include "options/data_options.h"
#include "terminal/console.h"
#include "terminal/progress_bar.h"

namespace asr::app {
namespace {

struct CheckArguments {
  std::vector<std::string> manifests;
  DataOptions data;
  std::string write_alphabet;
  bool force = false;
  bool json = false;
  std::optional<Index> threads;
};

// Each positional manifest becomes a dataset of its own, so that two manifests can be compared.
std::vector<Dataset> read_sets(const CheckArguments& args, const TrainingOptions& settings) {
  std::vector<Dataset> sets;
  sets.reserve(args.manifests.size());
  for (const std::string& path : args.manifests)
    sets.push_back({Role::train, read_manifest(path, Wanted::both, "train")});
  if (sets.empty() && settings.train.empty()) throw UsageError("give a manifest to check");
  std::ranges::move(read_datasets(settings), std::back_inserter(sets));
  return sets;
}

// Training would cut these rows, so they do not count as skipped. Returns false if the set has no others.
bool set_aside_long_rows(Dataset& set) {
  const std::size_t count = std::erase_if(set.corpus.skipped, [](const SkippedRow& row) {
    return row.reason.find(": is too long: over the limit of ") != std::string::npos;
  });
  if (count == 0) return true;
  print_note(
      fmt::format("{}: asr train cuts the {} rows that are too long into spans, instead of skipping "
                  "them; asr segment shows what it would keep",
                  set.corpus.name, count));
  return !set.corpus.utterances.empty();
}

int check(const CheckArguments& args) {
  const TrainingOptions settings = args.data.settings();
  const std::optional<StoredModel> initial = open_initial_model(settings, download_display());
  for (const std::string& note : initial ? initial->notes : std::vector<std::string>()) print_note(note);
  ModelDescription description = describe_model(settings, initial);
  std::vector<Dataset> sets = read_sets(args, settings);
  if (!args.write_alphabet.empty()) {
    OutputGuard guard(args.force);
    args.data.add_inputs_to(guard, settings);
    for (const Dataset& set : sets) guard.add_inputs(set.corpus);
    guard.check(args.write_alphabet);
  }
  for (const Dataset& set : sets) std::ranges::for_each(set.corpus.notes, print_note);
  SingleProcess peers;
  check_data(settings, description, sets, peers, static_cast<int>(args.threads.value_or(usable_cores())));
  for (Dataset& set : sets) {
    if (set.role != Role::test) continue;
    for (Utterance& utterance : set.corpus.utterances)
      utterance.text = description.text_rules.normalize(utterance.text);
  }

  if (args.write_alphabet.empty() || !is_standard_output(args.write_alphabet))
    (args.json ? print_check_as_json : print_check)(sets, description);
  int status = 0;
  for (Dataset& set : sets) {
    const bool is_cut = set.role != Role::test && settings.segment && can_draft(settings, initial);
    if (is_cut && !set_aside_long_rows(set)) continue;
    set.require_usable();
    if (set.skipped_share() <= settings.max_skipped_share) continue;
    print_error(fmt::format(
        "{}: {:.0f}% of the rows are skipped, so asr train would refuse it; see --max-skipped-share",
        set.corpus.name, 100 * set.skipped_share()));
    status = 1;
  }
  if (args.write_alphabet.empty()) return status;
  const Alphabet* alphabet = description.vocabulary.alphabet();
  if (alphabet == nullptr) throw UsageError("--write-alphabet does not go with word pieces or bytes");
  replace_file(args.write_alphabet, alphabet->to_text());
  print_note(fmt::format("wrote {} characters to {}", description.vocabulary.blank(), args.write_alphabet));
  return status;
}

}  // namespace

Action define_check(Options& options) {
  const auto args = std::make_shared<CheckArguments>();
  options.list("manifest", "MANIFEST", args->manifests,
               "Manifest files or folders; each is checked as a separate training set");
  args->data.define(options);
  options.group("Output");
  options.text(
      "--write-alphabet", "FILE", args->write_alphabet,
      "Write the characters of the training transcripts to this file, in the format that --alphabet reads");
  OutputGuard::define(options, args->force);
  options.flag("--json", args->json, "Print the report as one JSON object that includes every row");
  options.group("Hardware");
  options.count(
      "--threads", args->threads, 1, 1024,
      "Number of CPU threads for reading the audio (default: OMP_NUM_THREADS if set, else one per core)");
  return [args] { return check(*args); };
}

}  // namespace asr::app
