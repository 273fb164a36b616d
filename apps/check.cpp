#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/cores.h"
#include "asr/core/file.h"
#include "check_report.h"
#include "commands.h"
#include "console.h"
#include "data_options.h"
#include "progress_bar.h"

namespace asr::app {
namespace {

struct CheckArguments {
  std::vector<std::string> manifests;
  DataOptions data;
  std::string write_alphabet;
  bool json = false;
  std::optional<Index> threads;
};

// Each manifest that is named alone is a set of its own, so that two can be compared.
std::vector<Dataset> read_sets(const CheckArguments& args, const TrainingConfig& config) {
  std::vector<Dataset> sets;
  sets.reserve(args.manifests.size());
  for (const std::string& path : args.manifests) sets.push_back({Role::train, read_manifest(path)});
  if (sets.empty() && config.train.empty()) throw UsageError("give a manifest to check");
  std::ranges::move(read_datasets(config), std::back_inserter(sets));
  return sets;
}

void write_alphabet(const std::string& path, const Vocabulary& vocabulary, std::span<const Dataset> sets) {
  if (vocabulary.alphabet() == nullptr)
    throw UsageError("--write-alphabet does not go with word pieces or bytes");
  for (const Dataset& set : sets) {
    for (const std::string& file : set.corpus.files) {
      if (std::error_code absent; std::filesystem::equivalent(file, path, absent))
        throw UsageError("--write-alphabet would overwrite " + file);
    }
  }
  replace_file(path, vocabulary.alphabet()->to_text());
  print_note(fmt::format("wrote {} characters to {}", vocabulary.blank(), path));
}

int check(const CheckArguments& args) {
  TrainingConfig config = args.data.config();
  config.resolve();
  const std::optional<StoredModel> start = open_start(config, download_display());
  for (const std::string& note : start ? start->notes : std::vector<std::string>()) print_note(note);
  ModelDescription description = describe_model(config, start);
  std::vector<Dataset> sets = read_sets(args, config);
  Alone alone;
  check_data(config, description, sets, alone, static_cast<int>(args.threads.value_or(usable_cores())));
  for (Dataset& set : sets) {
    if (set.role != Role::test) continue;
    for (Utterance& utterance : set.corpus.utterances)
      utterance.text = description.text_rules.normalize(utterance.text);
  }

  (args.json ? print_check_as_json : print_check)(sets, description);
  for (const Dataset& set : sets) {
    set.require_usable();
    if (set.skipped_share() > config.max_skipped_share)
      print_note(fmt::format(
          "{}: {:.0f}% of the rows are skipped, so asr train would refuse it; see --max-skipped-share",
          set.corpus.name, 100 * set.skipped_share()));
  }
  if (!args.write_alphabet.empty()) write_alphabet(args.write_alphabet, description.vocabulary, sets);
  return 0;
}

}  // namespace

Action define_check(Options& options) {
  const auto args = std::make_shared<CheckArguments>();
  options.list("manifest", "MANIFEST", args->manifests, "Files or folders, each checked as training data");
  args->data.define(options);
  options.text("--write-alphabet", "FILE", args->write_alphabet,
               "Write the training data's characters, for --alphabet");
  options.flag("--json", args->json, "Print one JSON object, with every row");
  options.count("--threads", args->threads, 1, 1024, "To decode the clips on (default: every core)");
  return [args] { return check(*args); };
}

}  // namespace asr::app
