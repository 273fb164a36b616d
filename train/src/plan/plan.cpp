#include "plan/plan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/memory.h"
#include "asr/core/units.h"
#include "asr/core/utf8.h"
#include "asr/data/corpus.h"
#include "asr/train/defaults.h"
#include "asr/train/fine_tuning.h"
#include "asr/train/option_rules.h"
#include "distributed/collectives.h"
#include "objectives/objective.h"
#include "plan/data_report.h"

namespace asr {
namespace {

// Only the CPU needs this check. A GPU allocation fails cleanly, but the operating system overcommits host
// memory and kills the process later.
void require_room(const Context& ctx, const TrainingOptions& options, const Architecture& architecture) {
  // Each weight has a value, a gradient, and one or two optimiser moments.
  const double copies = options.optimizer.kind == OptimizerOptions::Kind::sgd ? 3 : 4;
  const auto needed = static_cast<std::size_t>(architecture.encoder_weights() * copies * sizeof(float));
  const std::size_t total = host_memory()->figures().total;
  require(ctx.device() != Device::cpu() || total == 0 || needed <= total, ErrorKind::out_of_memory,
          "{}: training so many parameters takes {}, and this machine has {}; use fewer or smaller layers",
          options.init.empty() ? architecture_name(options) : options.init, format_bytes(needed),
          format_bytes(total));
}

// Returns the 95th percentile of the utterance lengths, rounded up to a tenth of a second.
double usual_longest_seconds(const Manifest& corpus, int sample_rate) {
  std::vector<Index> lengths;
  lengths.reserve(corpus.utterances.size());
  for (const Utterance& row : corpus.utterances) lengths.push_back(row.measured.samples);
  const auto chosen = lengths.begin() + (std::ssize(lengths) * 19 / 20);
  std::ranges::nth_element(lengths, chosen);
  return std::ceil(10 * static_cast<double>(*chosen) / sample_rate) / 10;
}

// A checksum of the transcripts and lengths. It ignores paths, so that a run can resume after its corpus
// moves.
std::string fingerprint(const Manifest& corpus) {
  std::vector<std::string_view> parts;
  for (const Utterance& utterance : corpus.utterances) {
    parts.emplace_back(utterance.text);
    parts.emplace_back(reinterpret_cast<const char*>(&utterance.measured.samples), sizeof(Index));
  }
  return checksum_of(parts);
}

std::string fingerprint_of_samples(const Manifest& corpus) {
  std::uint64_t sum = 0;
  for (const Utterance& utterance : corpus.utterances) sum = mix(sum + utterance.measured.digest);
  return fmt::format("{:016x}", sum);
}

void require_agreement(Communicator& peers, std::string_view what, std::span<const std::string_view> parts) {
  const int rank = first_to_differ(peers, parts);
  require(rank == 0, "rank {} differs from rank 0 in its {}; give every rank the same command and files",
          rank, what);
}

// Ranks on other machines read their own copies of the files. If those differed, the ranks would plan
// different batches, and their collective operations would no longer match.
void require_same_start(Communicator& peers, const TrainingOptions& options,
                        const ModelDescription& description, std::span<const Dataset> sets) {
  const std::string settings =
      fmt::format("{} {} {}", options.dev.size(), sets.size(), shared_settings(options));
  require_agreement(peers, "settings", std::array<std::string_view, 1>{settings});
  const Metadata metadata = description.to_metadata();
  std::vector<std::string_view> parts;
  for (const auto& [key, value] : metadata) parts.emplace_back(value);
  require_agreement(peers, "architecture or vocabulary", parts);
  for (const Dataset& set : sets) {
    parts.clear();
    for (const Utterance& utterance : set.corpus.utterances)
      parts.insert(parts.end(), {utterance.text, "\n"});
    require_agreement(peers, "copy of " + set.corpus.name, parts);
  }
}

Metadata identity_of(const TrainingOptions& options, const ModelDescription& description,
                     const std::optional<StoredModel>& initial, const Dataset& train, const Dataset& dev) {
  Metadata identity = description.to_metadata();
  identity["settings"] = fixed_settings(options);
  // The path identifies the initial model, not a checksum: the run that wrote it may have replaced it since.
  identity["initial_model"] =
      initial ? as_utf8(std::filesystem::canonical(initial->file.path()).string()) : "";
  identity["training_data"] = fingerprint(train.corpus);
  identity[std::string(audio_key)] = fingerprint_of_samples(train.corpus);
  identity["dev_data"] = fingerprint(dev.corpus);
  return identity;
}

RunFacts facts_of(const TrainingOptions& given, const std::optional<StoredModel>& initial,
                  const ModelDescription& description, const Dataset& train, int replicas) {
  RunFacts facts{.replicas = replicas,
                 .utterances = std::ssize(train.labels),
                 .seconds = static_cast<double>(total_samples(train.corpus)) /
                            description.architecture.features.sample_rate};
  if (initial) {
    facts.fine_tuning = initial->description.fine_tuning;
    facts.keeps_head =
        keeps_head(given, initial->description.vocabulary, description.vocabulary, train.labels);
  }
  return facts;
}

std::string fine_tuning_summary(const TrainingOptions& given, const TrainingOptions& resolved,
                                const RunFacts& facts) {
  return fmt::format(
      "fine-tuning: {} head, {} frozen, peak learning rate {:g}{}", facts.keeps_head ? "its own" : "a new",
      resolved.freeze.empty() ? "none" : fmt::format("{}", fmt::join(resolved.freeze, " and ")),
      resolved.lr.value_or(0),
      given.epochs == resolved.epochs ? "" : fmt::format(", {} epochs", resolved.epochs.value_or(0)));
}

OptimizerOptions optimizer_options(const OptimizerSettings& settings) {
  return {.kind = settings.kind,
          .weight_decay = settings.weight_decay.value_or(0),
          .clip = settings.clip,
          .beta1 = settings.beta1,
          .beta2 = settings.beta2,
          .epsilon = settings.epsilon,
          .momentum = settings.momentum,
          .tensorflow_epsilon = settings.tensorflow_epsilon};
}

}  // namespace

TrainingPlan make_plan(const Context& ctx, Communicator& peers, const TrainingOptions& given,
                       const std::optional<StoredModel>& initial, TrainingObserver& observer) {
  // Every small file is read before any audio, so that a mistake in one is reported at once.
  ModelDescription description = describe_model(given, initial);
  const int sample_rate = description.architecture.features.sample_rate;
  objective_type(description.architecture).validate(*description.architecture.head, given);
  require_room(ctx, given, description.architecture);
  std::vector<Dataset> sets = read_datasets(given);
  require_same_start(peers, given, description, sets);
  EffectChain effects(given.augment.effects, FrontEnd(description.architecture.features), ctx.threads());
  for (const auto& [source, noises] : effects.noises())
    report_dataset("noise", {Role::train, noises}, given.max_skipped_share, sample_rate, observer);

  check_data(given, description, sets, peers, ctx.threads());
  if (description.text_rules.style == TextRules::Style::turkish) observer.note(turkish_notice);
  for (const Dataset& set : sets)
    report_dataset(name_of(set.role), set, given.max_skipped_share, sample_rate, observer);
  warn_of_leaks(sets, observer);
  Dataset train = std::move(sets[0]);
  Dataset dev = sets.size() > 1 && sets[1].role == Role::dev ? std::move(sets[1]) : Dataset{Role::dev};
  require_each_dev_set(given.dev, dev.corpus);
  if (initial) warn_of_digits(initial->description.vocabulary, train.corpus, observer);
  description.utterance_seconds = std::max(usual_longest_seconds(train.corpus, sample_rate),
                                           initial ? initial->description.piece_seconds() : 0);

  const RunFacts facts = facts_of(given, initial, description, train, peers.size());
  const TrainingOptions options = with_defaults(given, facts);
  if (facts.fine_tuning) observer.note(fine_tuning_summary(given, options, facts));
  Metadata identity = identity_of(options, description, initial, train, dev);
  return {.options = options,
          .schedule = {options.lr.value_or(0), options.warmup, options.decay},
          .optimizer = optimizer_options(options.optimizer),
          .description = std::move(description),
          .train = std::move(train),
          .dev = std::move(dev),
          .effects = std::move(effects),
          .identity = std::move(identity)};
}

}  // namespace asr
