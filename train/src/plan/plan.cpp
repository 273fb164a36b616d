#include "plan/plan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/units.h"
#include "asr/core/utf8.h"
#include "asr/core/words.h"
#include "asr/data/corpus.h"
#include "asr/data/language_codes.h"
#include "asr/inference/writing_style.h"
#include "asr/models/lora.h"
#include "asr/models/run_files.h"
#include "asr/train/defaults.h"
#include "asr/train/fine_tuning.h"
#include "asr/train/option_rules.h"
#include "distributed/collectives.h"
#include "objectives/objective.h"
#include "plan/data_report.h"
#include "plan/held_out.h"
#include "plan/memory_plan.h"
#include "plan/preparation.h"
#include "plan/transfer.h"

namespace asr {
namespace {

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
  identity["settings"] = settings_to_resume(options);
  // The path identifies the initial model, not a checksum: the run that wrote it may have replaced it since.
  identity["initial_model"] =
      initial ? as_utf8(std::filesystem::canonical(initial->file.path()).string()) : "";
  identity["training_data"] = fingerprint(train.corpus);
  identity[std::string(audio_key)] = fingerprint_of_samples(train.corpus);
  identity["dev_data"] = fingerprint(dev.corpus);
  if (initial && options.lora.value_or(0) > 0) {
    for (const auto& [key, value] : describe_lora_base(*initial, options)) identity[key] = value;
  }
  return identity;
}

RunFacts facts_of(const TrainingOptions& given, const std::optional<StoredModel>& initial,
                  const ModelDescription& description, const Dataset& train, int replicas) {
  RunFacts facts{.replicas = replicas,
                 .utterances = std::ssize(train.labels),
                 .seconds = static_cast<double>(total_samples(train.corpus)) /
                            description.architecture.features.sample_rate,
                 .window_seconds = description.architecture.window_seconds()};
  if (initial) {
    facts.fine_tuning = initial->description.fine_tuning;
    facts.keeps_head =
        keeps_head(given, initial->description.vocabulary, description.vocabulary, train.labels);
  }
  return facts;
}

std::string fine_tuning_summary(const TrainingOptions& given, const TrainingOptions& resolved,
                                const RunFacts& facts) {
  const Index rank = resolved.lora.value_or(0);
  const std::string adapters =
      rank > 0 ? fmt::format("LoRA of rank {} and scale {:g}, ", rank, resolved.lora_scale.value_or(1)) : "";
  const std::string frozen =
      resolved.freeze.empty() ? "none" : fmt::format("{}", fmt::join(resolved.freeze, " and "));
  const std::string batch = resolved.batch_size ? fmt::format("{}", *resolved.batch_size)
                                                : fmt::format("{:g} s", resolved.batch_seconds.value_or(0));
  return fmt::format(
      "fine-tuning: {} head, {}, peak learning rate {:g}{}, batches of {}{}",
      facts.keeps_head ? "its own" : "a new", fmt::format("{}{} frozen", adapters, frozen),
      resolved.lr.value_or(0),
      given.epochs == resolved.epochs ? "" : fmt::format(", {} epochs", resolved.epochs.value_or(0)), batch,
      resolved.recompute ? ", gradient checkpointing" : "");
}

// Checks the data, and fits it to a pretrained model.
void prepare_data(Context& ctx, Communicator& peers, const TrainingOptions& given,
                  const std::optional<StoredModel>& initial, const std::filesystem::path& drafts_file,
                  ModelDescription& description, std::span<Dataset> sets, TrainingObserver& observer) {
  const bool attends = description.architecture.head->attends_to_frames();
  if (!initial || !can_draft(given, initial)) {
    check_data(given, description, sets, peers, ctx.threads());
    for (Dataset& set : sets) set.speech.resize(attends ? set.labels.size() : 0, {given.language});
    return;
  }
  const int sample_rate = description.architecture.features.sample_rate;
  Drafter drafter(ctx, peers, *initial, given.language, drafts_file, observer);
  for (Dataset& set : sets) {
    if (given.segment && set.role != Role::test)
      segment_long_rows(set, longest_row_seconds(given, description.architecture), sample_rate, drafter,
                        peers, ctx.threads(), observer);
  }
  check_data(given, description, sets, peers, ctx.threads(), [&] {
    if (given.restyle && given.normalize != Normalize::off &&
        writes_prose(description.text_rules, description.vocabulary))
      restyle_transcripts(sets, description.text_rules, drafter, observer);
  });
  if (attends) find_speech_facts(sets, given.language, sample_rate, drafter, observer);
}

// On a small held-out set, a word or two would decide the WER, and the loss is the steadier guide.
TrainingOptions::BestBy choose_best_by(const TrainingOptions& given, const Dataset& dev, bool holds_out) {
  using enum TrainingOptions::BestBy;
  if (given.best_by != automatic) return given.best_by;
  if (!holds_out) return given.dev.empty() ? last : wer;
  std::size_t words = 0;
  for (const Utterance& row : dev.corpus.utterances)
    words += dev.corpus.source_of(row.place) == 0 ? words_of(row.text).size() : 0;
  return words < 2000 ? loss : wer;
}

// Returns false if the run needs no held-out set, or cannot spare one.
bool hold_out_unless_given(const TrainingOptions& given, Dataset& train, Dataset& dev, int sample_rate,
                           TrainingObserver& observer) {
  if (!given.dev.empty() || given.best_by == TrainingOptions::BestBy::last) return false;
  const std::string taken = hold_out(train, dev, sample_rate, Random(given.seed).fork("held out"));
  require(!taken.empty() || given.best_by == TrainingOptions::BestBy::automatic, for_setting("dev"),
          "{}: is too small to spare a dev set, which is needed to choose the best model; give one, or set "
          "best_by to last",
          train.corpus.name);
  observer.note(taken.empty()
                    ? "dev: the training set is too small to spare one, so the last epoch is kept, unchecked"
                    : "dev: set aside from the training set: " + taken);
  return !taken.empty();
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

TrainingPlan make_plan(Context& ctx, Communicator& peers, TrainingOptions given,
                       const std::optional<StoredModel>& initial, const std::filesystem::path& run_directory,
                       TrainingObserver& observer) {
  // Every small file is read before any audio, so that a mistake in one is reported at once.
  ModelDescription description = describe_model(given, initial);
  const int sample_rate = description.architecture.features.sample_rate;
  given.language = language_code(given.language);
  description.architecture.head->validate({.language = given.language}, 0);
  objective_type(description.architecture).validate(*description.architecture.head, given);
  const MemoryPlan memory(ctx, peers, description.architecture, initial);
  memory.require_room(given);
  std::vector<Dataset> sets = read_datasets(given);
  require_same_start(peers, given, description, sets);
  EffectChain effects(given.augment.effects, FrontEnd(description.architecture.features), ctx.threads());
  for (const auto& [source, noises] : effects.noises())
    report_dataset("noise", {Role::train, noises}, given.max_skipped_share, sample_rate, observer);

  prepare_data(ctx, peers, given, initial, run_directory / run_files::drafts, description, sets, observer);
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

  const bool holds_out = hold_out_unless_given(given, train, dev, sample_rate, observer);
  RunFacts facts = facts_of(given, initial, description, train, peers.size());
  facts.has_room_to_train_all = memory.has_room_to_train_all(given);
  TrainingOptions options = with_defaults(given, facts);
  require(
      !options.lora_scale || options.lora.value_or(0) > 0, for_setting("lora_scale"),
      "this run trains no adapters, so there are none to scale; set lora to a rank, or leave out lora_scale");
  options.best_by = choose_best_by(given, dev, holds_out);
  if (holds_out) options.dev = {(run_directory / run_files::held_out).string()};
  const Index longest = std::ranges::max(train.corpus.utterances, {}, [](const Utterance& row) {
                          return row.measured.samples;
                        }).measured.samples;
  if (facts.fine_tuning && memory.needs_recompute(options, longest)) options.recompute = true;
  const Index micro_batch_samples = memory.micro_batch_samples(options);
  if (facts.fine_tuning) observer.note(fine_tuning_summary(given, options, facts));
  Metadata identity = identity_of(options, description, initial, train, dev);
  if (const auto base = identity.find(lora_keys::base_checksum); base != identity.end())
    require_agreement(peers, "starting model", std::array<std::string_view, 1>{base->second});
  return {.options = options,
          .schedule = {options.lr.value_or(0), options.warmup, options.decay},
          .optimizer = optimizer_options(options.optimizer),
          .description = std::move(description),
          .train = std::move(train),
          .dev = std::move(dev),
          .effects = std::move(effects),
          .identity = std::move(identity),
          .holds_out = holds_out,
          .micro_batch_samples = micro_batch_samples};
}

}  // namespace asr
