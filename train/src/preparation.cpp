#include "preparation.h"

#include <algorithm>
#include <optional>

#include "asr/core/check.h"
#include "asr/core/units.h"
#include "asr/data/audio.h"
#include "asr/data/corpus.h"

namespace asr {
namespace {

ModelDescription describe_model(const TrainingConfig& config, const std::optional<StoredModel>& start) {
  ModelDescription description =
      start ? start->description : ModelDescription{Architecture::find(config.arch)};
  if (!config.alphabet.empty()) {
    description.alphabet = Alphabet::read(config.alphabet);
    description.text_rules = TextRules::for_symbols(description.alphabet.symbols());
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

// Gives each symbol that the stored model knows, and the blank, its trained row of the output layer.
void copy_output_rows(Context& ctx, const StoredModel& from, const Model& to) {
  const Alphabet& known = from.description.alphabet;
  const Alphabet& alphabet = to.description().alphabet;
  for (const auto& [name, value] : to.parameters()) {
    if (!name.starts_with(Network::output_name)) continue;
    std::vector<Index> extents(value.shape().begin(), value.shape().end());
    extents[0] = known.classes();
    const Tensor& stored = from.file.tensor(name, Shape(extents));
    for (Index row = 0; row < alphabet.classes(); ++row) {
      const Index source =
          row == alphabet.blank() ? known.blank() : known.find(alphabet.symbols()[row]).value_or(-1);
      if (source >= 0) value.slice(row, row + 1).copy_from(ctx, stored.slice(source, source + 1));
    }
  }
}

std::unique_ptr<Model> make_model(Context& ctx, const ModelDescription& description, Index seed,
                                  const std::optional<StoredModel>& start) {
  if (!start) return std::make_unique<Model>(ctx, description, seed);
  auto model = std::make_unique<Model>(
      ctx, description, seed, [file = start->file](const std::string& name, const Shape& shape) {
        return name.starts_with(Network::output_name) ? Tensor() : file.tensor(name, shape);
      });
  copy_output_rows(ctx, *start, *model);
  return model;
}

Dataset label(Manifest corpus, const Model& model, int threads) {
  const Alphabet& alphabet = model.description().alphabet;
  keep_if_valid(corpus, threads, [&](const Utterance& utterance) {
    const Index needed = ctc_frames_needed(alphabet.encode(utterance.text));
    const Index frames = model.output_frames(utterance.samples);
    require(needed <= frames,
            "{}: the audio is too short or the transcript too long: it needs {} frames, and the network "
            "makes {}; "
            "check the row, or use an architecture with smaller strides",
            utterance.audio, needed, frames);
  });
  Dataset dataset{std::move(corpus)};
  for (const Utterance& utterance : dataset.corpus.utterances)
    dataset.labels.push_back(alphabet.encode(utterance.text));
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

// Of transcripts and lengths, not of paths, so that a corpus may move between a stop and a resume.
std::string fingerprint(const Manifest& corpus) {
  std::vector<std::string_view> parts;
  for (const Utterance& utterance : corpus.utterances) {
    parts.emplace_back(utterance.text);
    parts.emplace_back(reinterpret_cast<const char*>(&utterance.samples), sizeof utterance.samples);
  }
  return checksum_of(parts);
}

}  // namespace

Preparation prepare(Context& ctx, TrainingConfig& config, TrainingObserver& observer) {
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
  if (!config.alphabet.empty()) require_space(config, description.alphabet, train);

  const int sample_rate = description.architecture.features.sample_rate;
  for (Manifest* corpus : {&train, &dev})
    check_audio(*corpus, sample_rate, config.max_seconds, ctx.threads());
  if (config.alphabet.empty()) description.alphabet = extend_alphabet(description.alphabet, train);

  Preparation prepared{make_model(ctx, description, config.seed, start)};
  prepared.train = label(std::move(train), *prepared.model, ctx.threads());
  prepared.dev = label(std::move(dev), *prepared.model, ctx.threads());
  report("train", prepared.train.corpus, sample_rate, observer);
  report("dev", prepared.dev.corpus, sample_rate, observer);
  if (test) {
    keep_if_valid(*test, ctx.threads(), [&](Utterance& utterance) {
      utterance.samples = std::ssize(read_audio(utterance.audio, sample_rate));
    });
    report("test", *test, sample_rate, observer);
  }
  const std::span<const char32_t> symbols = description.alphabet.symbols();
  observer.note(fmt::format(
      "model: {}, {:.2f} million parameters, {} symbols: \"{}{}\"", start ? config.init : config.arch,
      static_cast<double>(prepared.model->parameters().elements()) / 1e6, symbols.size(),
      encode_utf8({symbols.data(), std::min<std::size_t>(symbols.size(), 100)}),
      symbols.size() > 100 ? "..." : ""));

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
