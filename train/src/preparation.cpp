#include "preparation.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/core/units.h"
#include "asr/data/audio.h"
#include "asr/data/corpus.h"
#include "asr/losses/ctc.h"
#include "objective.h"
#include "replicas.h"

namespace asr {
namespace {

ModelDescription describe_model(const TrainingConfig& config, const std::optional<StoredModel>& start) {
  ModelDescription description =
      start ? start->description : ModelDescription{Architecture::find(config.arch)};
  if (!config.alphabet.empty()) description.vocabulary = Alphabet::read(config.alphabet);
  if (!config.piece_model.empty())
    description.vocabulary = WordPieces(read_file(config.piece_model), config.piece_model);
  if (!config.alphabet.empty() || !config.piece_model.empty()) {
    description.text_rules = TextRules::for_symbols(description.vocabulary.characters());
  }
  return description;
}

// Editors trim the line that holds the space, and every phrase would then be skipped.
void require_space(const TrainingConfig& config, const Alphabet& alphabet, const Manifest& corpus) {
  const auto spaced = std::ranges::find_if(corpus.utterances, [](const Utterance& utterance) {
    return utterance.text.find(' ') != std::string::npos;
  });
  if (spaced == corpus.utterances.end() || alphabet.find(U' ')) return;
  fail("{}: has no space, which {}:{} needs; add a line that holds one space", config.alphabet,
       corpus.path.string(), spaced->line);
}

// What the settings and the initial model leave open comes from the transcripts.
Vocabulary complete_vocabulary(const TrainingConfig& config, const Vocabulary& so_far, const Manifest& corpus,
                               Communicator& peers) {
  if (config.pieces > 0) {
    std::vector<std::string_view> transcripts(corpus.utterances.size());
    std::ranges::transform(corpus.utterances, transcripts.begin(), &Utterance::text);
    const std::string found = peers.leads() ? WordPieces::train(transcripts, config.pieces).model() : "";
    return WordPieces(peers.from_leader(found), "word pieces");
  }
  const Alphabet* alphabet = so_far.alphabet();
  return alphabet != nullptr && config.alphabet.empty() ? Vocabulary(extend_alphabet(*alphabet, corpus))
                                                        : so_far;
}

// Gives each symbol that the stored model knows, and the blank, its trained rows.
void copy_class_rows(Context& ctx, const StoredModel& from, const Model& to) {
  const Vocabulary& known = from.description.vocabulary;
  const Vocabulary& vocabulary = to.description().vocabulary;
  std::map<std::string, Index> known_rows;
  for (Index row = 0; row < known.blank(); ++row) known_rows.emplace(known.spellings()[row], row);
  for (const auto& [name, value] : to.parameters()) {
    if (!Model::is_by_class(name)) continue;
    std::vector<Index> extents(value.shape().begin(), value.shape().end());
    extents[0] = known.classes();
    const Tensor& stored = from.file.tensor(name, Shape(extents));
    const auto copy = [&, &target = value](Index source, Index row) {
      target.slice(row, row + 1).copy_from(ctx, stored.slice(source, source + 1));
    };
    copy(known.blank(), vocabulary.blank());
    for (Index row = 0; row < vocabulary.blank(); ++row) {
      if (const auto found = known_rows.find(vocabulary.spellings()[row]); found != known_rows.end())
        copy(found->second, row);
    }
  }
}

std::unique_ptr<Model> make_model(Context& ctx, const ModelDescription& description, Index seed,
                                  const std::optional<StoredModel>& start) {
  if (!start) return std::make_unique<Model>(ctx, description, seed);
  auto model = std::make_unique<Model>(
      ctx, description, seed, [file = start->file](const std::string& name, const Shape& shape) {
        return Model::is_by_class(name) || name.starts_with(Model::training_prefix)
                   ? Tensor()
                   : file.tensor(name, shape);
      });
  copy_class_rows(ctx, *start, *model);
  return model;
}

Dataset label(Manifest corpus, const Model& model, int threads) {
  const Vocabulary& vocabulary = model.description().vocabulary;
  keep_if_valid(corpus, threads, [&](const Utterance& utterance) {
    const Labels labels = vocabulary.encode(utterance.text);
    const Index needed = Objective::frames_needed(model, labels);
    const Index frames = model.output_frames(utterance.samples);
    require(needed <= frames,
            "{}: its {} {} are too many for the frame rate: the transcript needs {} frames, and the network "
            "makes {}, one every {:g} ms. "
            "Check the row, or use smaller strides or {}",
            utterance.audio, labels.size(), vocabulary.unit_name(), needed, frames,
            1000 * model.output_frame_seconds(),
            vocabulary.pieces() != nullptr ? "more --pieces" : "--pieces");
  });
  Dataset dataset{std::move(corpus)};
  for (const Utterance& utterance : dataset.corpus.utterances)
    dataset.labels.push_back(vocabulary.encode(utterance.text));
  return dataset;
}

void report(std::string_view role, const Manifest& corpus, int sample_rate, TrainingObserver& observer) {
  constexpr std::size_t most_listed = 20;
  for (const SkippedRow& row :
       std::span(corpus.skipped).first(std::min(most_listed, corpus.skipped.size()))) {
    observer.note("skipping " + corpus.describe(row));
  }
  observer.note(fmt::format("{}: {} utterances, {}; {} skipped{}", role, corpus.utterances.size(),
                            format_duration(static_cast<double>(total_samples(corpus)) / sample_rate),
                            corpus.skipped.size(),
                            corpus.skipped.size() > most_listed ? ", the first listed above" : ""));
}

void note_missed_ctc(const TrainingConfig& config, const Preparation& prepared, TrainingObserver& observer) {
  const Model& model = *prepared.model;
  Index count = 0;
  for (std::size_t i = 0; i < prepared.train.labels.size(); ++i) {
    if (ctc_frames_needed(prepared.train.labels[i]) >
        model.output_frames(prepared.train.corpus.utterances[i].samples))
      ++count;
  }
  if (count == 0 || config.transducer.ctc_weight == 0) return;
  observer.note(
      fmt::format("{} utterances train without the auxiliary CTC loss: their {} are too many for a frame "
                  "every {:g} ms. Smaller strides or more --pieces would fit",
                  count, model.description().vocabulary.unit_name(), 1000 * model.output_frame_seconds()));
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
    parts.emplace_back(reinterpret_cast<const char*>(&utterance.samples), sizeof utterance.samples);
  }
  return checksum_of(parts);
}

void require_agreement(Communicator& peers, std::string_view what, std::span<const std::string_view> parts) {
  const int rank = first_to_differ(peers, parts);
  require(rank == 0, "rank {} differs from rank 0 in its {}; give every rank the same command and files",
          rank, what);
}

// Towers on other machines read their own copies. Were those to differ, they would fall out of step.
void require_same_start(Communicator& peers, const TrainingConfig& config,
                        const ModelDescription& description, std::span<Manifest* const> corpora) {
  const std::string settings =
      fmt::format("{} {} {} {} {} {}", config.epochs, config.max_steps, config.patience,
                  config.max_skipped_steps, corpora.size(), config.recipe());
  require_agreement(peers, "settings", std::array<std::string_view, 1>{settings});
  const Metadata metadata = description.to_metadata();
  std::vector<std::string_view> parts;
  for (const auto& [key, value] : metadata) parts.emplace_back(value);
  require_agreement(peers, "architecture or vocabulary", parts);
  for (const Manifest* corpus : corpora) {
    parts.clear();
    for (const Utterance& utterance : corpus->utterances) parts.insert(parts.end(), {utterance.text, "\n"});
    require_agreement(peers, "copy of " + corpus->path.string(), parts);
  }
}

}  // namespace

std::string Dataset::describe(const Example& example, std::string_view fault) const {
  const Utterance& utterance = corpus.utterances[example.utterance];
  return corpus.describe({utterance.line, fmt::format("{}: {}", utterance.audio, fault)});
}

Preparation prepare(Context& ctx, Communicator& peers, TrainingConfig& config, TrainingObserver& observer) {
  config.resolve();
  // Every small file is read before any audio, so that a slip in one shows at once.
  const std::optional<StoredModel> start =
      config.init.empty() ? std::nullopt : std::optional(StoredModel(config.init));
  ModelDescription description = describe_model(config, start);
  Manifest train = read_manifest(config.train);
  Manifest dev = read_manifest(config.dev);
  std::optional<Manifest> test =
      config.test.empty() ? std::nullopt : std::optional(read_manifest(config.test));
  for (Manifest* corpus : {&train, &dev})
    normalize_transcripts(*corpus, description.text_rules, ctx.threads());
  if (!config.alphabet.empty()) require_space(config, *description.vocabulary.alphabet(), train);

  std::vector corpora{&train, &dev};
  if (test) corpora.push_back(&*test);
  require_same_start(peers, config, description, corpora);

  const int sample_rate = description.architecture.features.sample_rate;
  for (Manifest* corpus : {&train, &dev}) {
    measure_together(*corpus, peers, ctx.threads(), [&](const Utterance& utterance) {
      return measure_clip(utterance, sample_rate, config.max_seconds);
    });
  }
  description.vocabulary = complete_vocabulary(config, description.vocabulary, train, peers);

  Preparation prepared{make_model(ctx, description, config.seed, start)};
  prepared.train = label(std::move(train), *prepared.model, ctx.threads());
  prepared.dev = label(std::move(dev), *prepared.model, ctx.threads());
  report("train", prepared.train.corpus, sample_rate, observer);
  report("dev", prepared.dev.corpus, sample_rate, observer);
  if (test) {
    measure_together(*test, peers, ctx.threads(), [&](const Utterance& utterance) {
      return std::ssize(read_audio(utterance.audio, sample_rate));
    });
    report("test", *test, sample_rate, observer);
  }
  observer.note(summary_of(*prepared.model, start ? config.init : config.arch));

  note_missed_ctc(config, prepared, observer);
  config.resolve_weight_decay(std::ssize(prepared.train.labels),
                              static_cast<double>(total_samples(prepared.train.corpus)) / sample_rate);
  prepared.identity = description.to_metadata();
  prepared.identity["settings"] = config.recipe();
  // By name, since the run that it came from may since have found a better model.
  prepared.identity["initial_model"] = start ? std::filesystem::canonical(start->file.path()).string() : "";
  prepared.identity["training_data"] = fingerprint(prepared.train.corpus);
  prepared.identity["dev_data"] = fingerprint(prepared.dev.corpus);
  return prepared;
}

}  // namespace asr
