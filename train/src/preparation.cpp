#include "preparation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "asr/core/check.h"
#include "asr/core/memory.h"
#include "asr/core/units.h"
#include "asr/core/utf8.h"
#include "asr/data/corpus.h"
#include "asr/losses/ctc.h"
#include "fine_tuning.h"
#include "replicas.h"
#include "run_directory.h"
#include "transfer.h"

namespace asr {
namespace {

// A GPU's pool refuses what does not fit. The host would promise the memory, and then kill the process.
void require_room(const Context& ctx, const TrainingConfig& config, const Architecture& architecture) {
  const double copies =
      config.optimizer.kind == OptimizerOptions::Kind::sgd ? 3 : 4;  // weight, gradient, moments
  const auto needed = static_cast<std::size_t>(architecture.encoder_weights() * copies * sizeof(float));
  const std::size_t total = host_memory()->figures().total;
  require(ctx.device() != Device::cpu() || total == 0 || needed <= total,
          "{}: training so many parameters takes {}, and this machine has {}; use fewer or smaller layers",
          config.init.empty() ? config.arch : config.init, format_bytes(needed), format_bytes(total));
}

void report(std::string_view role, const Dataset& set, const TrainingConfig& config, int sample_rate,
            TrainingObserver& observer) {
  constexpr std::size_t most_listed = 20;
  const Manifest& corpus = set.corpus;
  set.require_usable();
  for (const std::string& note : corpus.notes) observer.note(note);
  for (const SkippedRow& row : std::span(corpus.skipped).first(std::min(most_listed, corpus.skipped.size())))
    observer.note("skipping " + corpus.describe(row));
  observer.note(fmt::format("{}: {} utterances, {}; {} skipped{}", role, corpus.utterances.size(),
                            format_duration(static_cast<double>(total_samples(corpus)) / sample_rate),
                            corpus.skipped.size(),
                            corpus.skipped.size() > most_listed ? ", of which asr check lists all" : ""));
  require(
      set.skipped_share() <= config.max_skipped_share,
      "{}: {} of its {} rows would be skipped, which is over {:g}%. Mend them (asr check lists each with its "
      "reason), or go on without them: --max-skipped-share {:g}",
      corpus.name, corpus.skipped.size(), corpus.skipped.size() + corpus.utterances.size(),
      100 * config.max_skipped_share, std::min(1.0, std::floor((100 * set.skipped_share()) + 1) / 100));
}

void require_each_dev_set(const TrainingConfig& config, const Manifest& corpus) {
  std::vector<bool> usable(config.dev.size());
  for (const Utterance& row : corpus.utterances) {
    if (const Index source = corpus.source_of(row.place); source < std::ssize(usable)) usable[source] = true;
  }
  for (std::size_t i = 0; i < usable.size(); ++i)
    require(usable[i], "{}: none of its rows is usable; asr check lists each with its reason", config.dev[i]);
}

void note_shared(std::span<const Dataset> sets, TrainingObserver& observer) {
  const std::vector<Repeat> repeats = find_repeats(sets);
  for (const Dataset& set : sets) {
    const auto is_trained_on = [&](const Repeat& repeat) {
      return repeat.set == &set && repeat.crosses_sets() && repeat.earlier_set->role == Role::train;
    };
    const auto first = std::ranges::find_if(repeats, is_trained_on);
    if (first == repeats.end()) continue;
    observer.note(fmt::format("{}: {} of its recordings are also trained on, which flatters its WER: {}",
                              name_of(set.role), std::ranges::count_if(repeats, is_trained_on),
                              first->describe()));
  }
}

void note_missed_ctc(const TrainingConfig& config, const Preparation& prepared, TrainingObserver& observer) {
  const Model& model = *prepared.model;
  Index count = 0;
  for (std::size_t i = 0; i < prepared.train.labels.size(); ++i) {
    if (ctc_frames_needed(prepared.train.labels[i]) >
        model.output_frames(prepared.train.corpus.utterances[i].measured.samples))
      ++count;
  }
  if (count == 0 || config.transducer.ctc_weight == 0) return;
  observer.note(
      fmt::format("{} utterances train without the auxiliary CTC loss: their {} are too many for a frame "
                  "every {:g} ms. Smaller strides or more --pieces would fit",
                  count, model.description().vocabulary.unit_name(), 1000 * model.output_frame_seconds()));
}

void note_figures(const Vocabulary& known, const Manifest& corpus, TrainingObserver& observer) {
  const auto has_figures = [](const Utterance& row) {
    return row.text.find_first_of("0123456789") != std::string::npos;
  };
  const auto first = std::ranges::find_if(corpus.utterances, has_figures);
  if (first == corpus.utterances.end() || known.blank() == 0 ||
      known.characters().find_first_of(U"0123456789") != std::u32string::npos)
    return;
  observer.note(
      fmt::format("{}: has figures, which the model has never written; spell them out as they are said. Rows "
                  "with figures: {}",
                  corpus.where(first->place), std::ranges::count_if(corpus.utterances, has_figures)));
}

double usual_longest_seconds(const Manifest& corpus, int sample_rate) {
  std::vector<Index> lengths;
  lengths.reserve(corpus.utterances.size());
  for (const Utterance& row : corpus.utterances) lengths.push_back(row.measured.samples);
  const auto chosen = lengths.begin() + (std::ssize(lengths) * 19 / 20);
  std::ranges::nth_element(lengths, chosen);
  return std::ceil(10 * static_cast<double>(*chosen) / sample_rate) / 10;
}

std::string summary_of(const Model& model, const std::string& origin) {
  constexpr std::size_t most_shown = 100;
  const Vocabulary& vocabulary = model.description().vocabulary;
  const std::u32string units = decode_utf8(vocabulary.listing());
  return fmt::format("model: {}, {:.2f} million parameters, {} {}: \"{}{}\"", origin,
                     static_cast<double>(model.parameters().elements()) / 1e6, vocabulary.blank(),
                     vocabulary.unit_name(), encode_utf8(units.substr(0, most_shown)),
                     units.size() > most_shown ? "..." : "");
}

// Of transcripts and lengths, not of paths, so that a corpus may move between a stop and a resume.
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

// Towers on other machines read their own copies. Were those to differ, they would fall out of step.
void require_same_start(Communicator& peers, const TrainingConfig& config,
                        const ModelDescription& description, std::span<const Dataset> sets) {
  const std::string settings = fmt::format(
      "{} {} {} {} {} {} {} {} {}", config.dev_batch_size, config.dev.size(), config.epochs, config.max_steps,
      config.patience, config.max_skipped_steps, config.max_skipped_share, sets.size(), config.recipe());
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

}  // namespace

Preparation prepare(Context& ctx, Communicator& peers, TrainingConfig& config, TrainingObserver& observer) {
  require(!config.dev.empty() || config.best_by == TrainingConfig::BestBy::last,
          "a dev set is needed to choose the best model; give --dev, or --best-by last");
  // Every small file is read before any audio, so that a slip in one shows at once.
  const std::optional<StoredModel> start = open_start(config, observer.download_progress());
  const FineTuning fine_tuning(config, start);
  config.resolve(peers.size());
  for (const std::string& note : start ? start->notes : std::vector<std::string>()) observer.note(note);
  ModelDescription description = describe_model(config, start);
  require_room(ctx, config, description.architecture);
  std::vector<Dataset> sets = read_datasets(config);
  require_same_start(peers, config, description, sets);
  EffectChain effects(config.augment.effects, FrontEnd(description.architecture.features), ctx.threads());
  for (const auto& [source, noises] : effects.noises())
    report("noise", {Role::train, noises}, config, description.architecture.features.sample_rate, observer);

  check_data(config, description, sets, peers, ctx.threads());
  const int sample_rate = description.architecture.features.sample_rate;
  if (description.text_rules.style == TextRules::Style::turkish) observer.note(turkish_notice);
  for (const Dataset& set : sets) report(name_of(set.role), set, config, sample_rate, observer);
  note_shared(sets, observer);

  description.utterance_seconds = std::max(usual_longest_seconds(sets[0].corpus, sample_rate),
                                           start ? start->description.piece_seconds() : 0);
  const bool validates = sets.size() > 1 && sets[1].role == Role::dev;
  if (validates) require_each_dev_set(config, sets[1].corpus);
  Preparation prepared{std::make_unique<Model>(ctx, description, config.seed), std::move(sets[0]),
                       validates ? std::move(sets[1]) : Dataset{Role::dev}, std::move(effects), start};
  if (start) inherit_weights(ctx, *start, config, *prepared.model);
  observer.note(summary_of(*prepared.model, start ? config.init : config.arch));

  note_missed_ctc(config, prepared, observer);
  if (start) note_figures(start->description.vocabulary, prepared.train.corpus, observer);
  const Index utterances = std::ssize(prepared.train.labels);
  const double seconds = static_cast<double>(total_samples(prepared.train.corpus)) / sample_rate;
  config.resolve_weight_decay(utterances, seconds);
  if (const std::string note = fine_tuning.finish(description.vocabulary, prepared.train.labels,
                                                  config.steps_an_epoch(utterances, seconds));
      !note.empty())
    observer.note(note);
  prepared.identity = description.to_metadata();
  prepared.identity["settings"] = config.recipe();
  // By name, since the run that it came from may since have found a better model.
  prepared.identity["initial_model"] =
      start ? as_utf8(std::filesystem::canonical(start->file.path()).string()) : "";
  prepared.identity["training_data"] = fingerprint(prepared.train.corpus);
  prepared.identity[std::string(audio_key)] = fingerprint_of_samples(prepared.train.corpus);
  prepared.identity["dev_data"] = fingerprint(prepared.dev.corpus);
  return prepared;
}

}  // namespace asr
