#include "asr/train/data_check.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_map>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/core/limits.h"
#include "asr/data/corpus.h"
#include "asr/importers/load_model.h"
#include "objective.h"
#include "replicas.h"

namespace asr {
namespace {

void for_each_training_row(std::span<const Dataset> sets,
                           FunctionRef<void(const Manifest&, const Utterance&)> visit) {
  for (const Dataset& set : sets) {
    if (set.role != Role::train) continue;
    for (const Utterance& utterance : set.corpus.utterances) visit(set.corpus, utterance);
  }
}

// An initial model's own style holds, unless Turkish is new to it.
TextRules::Style choose_style(const TrainingConfig& config, TextRules::Style so_far,
                              std::span<const Dataset> sets) {
  if (config.normalize != Normalize::automatic) return style_of(config.normalize);
  if (!config.init.empty() && so_far != TextRules::Style::standard) return so_far;
  TurkishTally tally;
  for_each_training_row(sets,
                        [&](const Manifest&, const Utterance& utterance) { tally.add(utterance.text); });
  return tally.is_turkish() ? TextRules::Style::turkish : TextRules::Style::standard;
}

// Editors trim the line that holds the space, and every phrase would then be skipped.
void require_space(const TrainingConfig& config, const Alphabet& alphabet, std::span<const Dataset> sets) {
  if (alphabet.find(U' ')) return;
  for_each_training_row(sets, [&](const Manifest& corpus, const Utterance& utterance) {
    if (utterance.text.find(' ') == std::string::npos) return;
    fail("{}: has no space, which {} needs; add a line that holds one space", config.alphabet,
         corpus.where(utterance.place));
  });
}

WordPieces find_pieces(Index count, std::span<const Dataset> sets, Communicator& peers) {
  std::vector<std::string_view> transcripts;
  for_each_training_row(sets,
                        [&](const Manifest&, const Utterance& row) { transcripts.emplace_back(row.text); });
  if (transcripts.empty()) sets.front().require_usable();
  return {peers.from_leader(peers.leads() ? WordPieces::train(transcripts, count).model() : ""),
          "word pieces"};
}

// What the settings and the initial model leave open comes from the transcripts.
Vocabulary complete_vocabulary(const TrainingConfig& config, const Vocabulary& so_far,
                               std::span<const Dataset> sets, Communicator& peers) {
  if (config.pieces > 0) return find_pieces(config.pieces, sets, peers);
  const bool can_grow = so_far.alphabet() != nullptr || so_far.tokens() != nullptr;
  if (!can_grow || !config.alphabet.empty() || (config.keep_vocabulary && so_far.blank() > 0)) return so_far;
  CharacterCounts characters;
  for (const Dataset& set : sets) {
    if (set.role == Role::train) count_characters(set.corpus, characters);
  }
  if (so_far.tokens() == nullptr) return extend_alphabet(*so_far.alphabet(), characters);
  std::vector<std::string> spellings = so_far.spellings();
  for (const std::string& needed : extend_alphabet({}, characters).spellings()) {
    if (std::ranges::count(spellings, needed) == 0) spellings.push_back(needed);
  }
  return Tokens(spellings);
}

void label(Dataset& set, const ModelDescription& description, int threads) {
  const Architecture& architecture = description.architecture;
  const Vocabulary& vocabulary = description.vocabulary;
  const FrontEnd front_end(architecture.features);
  const double frame_ms = 1000 * front_end.frame_seconds() * static_cast<double>(architecture.time_stride());
  keep_if_valid(set.corpus, threads, [&](const Utterance& utterance) {
    const Index samples = utterance.measured.samples;
    const Index frames = architecture.output_frames(front_end.frames(samples));
    require(frames > 0, "{}: is too short to hold speech, at {} ms; remove the row", utterance.audio,
            1000 * samples / architecture.features.sample_rate);
    const Labels labels = vocabulary.encode(utterance.text);
    const Index needed = Objective::frames_needed(architecture, labels);
    require(needed <= frames,
            "{}: its {} {} are too many for the frame rate: the transcript needs {} frames, and the network "
            "makes {}, one every {:g} ms. Check the row, or use smaller strides or {}",
            utterance.audio, labels.size(), vocabulary.unit_name(), needed, frames, frame_ms,
            vocabulary.pieces() != nullptr ? "more --pieces" : "--pieces");
  });
  set.labels.reserve(set.corpus.utterances.size());
  for (const Utterance& utterance : set.corpus.utterances)
    set.labels.push_back(vocabulary.encode(utterance.text));
}

}  // namespace

std::string_view name_of(Role role) {
  return std::array{"train", "dev", "test"}.at(static_cast<std::size_t>(role));
}

double Dataset::skipped_share() const {
  const auto skipped = static_cast<double>(corpus.skipped.size());
  return skipped / (skipped + static_cast<double>(corpus.utterances.size()));
}

void Dataset::require_usable() const {
  if (corpus.utterances.empty())
    fail("no row is usable; for example {}", corpus.describe(corpus.skipped.at(0)));
}

std::string Dataset::describe(const Example& example, std::string_view fault) const {
  const Utterance& utterance = corpus.utterances[example.utterance];
  return corpus.describe({utterance.place, fmt::format("{}: {}", utterance.audio, fault)});
}

std::optional<StoredModel> open_start(const TrainingConfig& config, const DownloadObserver& progress) {
  require(!config.init.empty() || (config.into.empty() && config.reset.empty() && config.freeze.empty() &&
                                   !config.keep_optimizer),
          "into, freeze, reset and keep_optimizer are for a trained model; give it as --init");
  if (config.init.empty()) return std::nullopt;
  return load_model(config.init, {.alphabet = config.init_alphabet,
                                  .likely_alphabet = config.alphabet,
                                  .new_vocabulary = config.vocabulary_sources() > 0,
                                  .moments = config.keep_optimizer,
                                  .progress = progress});
}

std::vector<Dataset> read_datasets(const TrainingConfig& config) {
  std::vector<Dataset> sets;
  const auto add = [&](Role role, std::span<const std::string> paths, Index limit) {
    if (paths.empty()) return;
    sets.push_back({role, read_manifests(paths, Wanted::both, name_of(role))});
    limit_rows(sets.back().corpus, limit, role == Role::dev, true);
  };
  std::vector<std::string> validated = config.dev;
  validated.insert(validated.end(), config.watch.begin(), config.watch.end());
  add(Role::train, config.train, config.limit_train);
  add(Role::dev, validated, config.limit_dev);
  add(Role::test, config.test, 0);
  return sets;
}

ModelDescription describe_model(const TrainingConfig& config, const std::optional<StoredModel>& start) {
  ModelDescription description =
      start ? start->description : ModelDescription{Architecture::find(config.arch)};
  if (!config.into.empty()) {
    description.architecture = Architecture::find(config.into);
    description.fine_tuning.reset();  // The defaults count the layers of the old architecture.
  }
  // No transcript asks for a tag.
  if (const Tokens* tokens = description.vocabulary.tokens(); tokens != nullptr && !config.keep_vocabulary) {
    if (const std::optional<Alphabet> alphabet = tokens->as_alphabet()) description.vocabulary = *alphabet;
  }
  if (config.bytes) description.vocabulary = Bytes();
  // The importer has read it as DeepSpeech did, which allowed lines that we refuse.
  if (start && !config.alphabet.empty() && start->file.has_metadata("alphabet_file") &&
      start->file.metadata("alphabet_file") == config.alphabet)
    return description;
  const bool as_written = config.normalize == Normalize::automatic
                              ? description.text_rules.style == TextRules::Style::off
                              : config.normalize == Normalize::off;
  if (!config.alphabet.empty()) description.vocabulary = Alphabet::read(config.alphabet, as_written);
  if (!config.piece_model.empty())
    description.vocabulary =
        WordPieces(read_file(config.piece_model, limits::small_file_bytes), config.piece_model);
  if (!config.alphabet.empty() || !config.piece_model.empty()) {
    const TextRules::Style style = description.text_rules.style;
    description.text_rules = TextRules::for_symbols(description.vocabulary.characters());
    description.text_rules.style = style;
  }
  return description;
}

void check_data(const TrainingConfig& config, ModelDescription& description, std::span<Dataset> sets,
                Communicator& peers, int threads) {
  auto learnt = sets | std::views::filter([](const Dataset& set) { return set.role != Role::test; });
  description.text_rules.style = choose_style(config, description.text_rules.style, sets);
  for (Dataset& set : learnt) normalize_transcripts(set.corpus, description.text_rules, threads);
  if (!config.alphabet.empty() && description.vocabulary.alphabet() != nullptr)
    require_space(config, *description.vocabulary.alphabet(), sets);

  const int sample_rate = description.architecture.features.sample_rate;
  for (Dataset& set : sets) {
    measure_together(set.corpus, peers, threads, [&](const Utterance& utterance) {
      return set.role == Role::test ? measure_clip(utterance, sample_rate)
                                    : measure_speech(utterance, sample_rate, config.max_seconds);
    });
  }
  description.vocabulary = complete_vocabulary(config, description.vocabulary, sets, peers);
  for (Dataset& set : learnt) label(set, description, threads);
}

std::string Repeat::describe() const {
  return fmt::format("{} is the recording of {}", set->corpus.where(utterance->place),
                     earlier_set->corpus.where(earlier->place));
}

std::vector<Repeat> find_repeats(std::span<const Dataset> sets) {
  std::unordered_map<std::uint64_t, std::pair<const Dataset*, const Utterance*>> firsts;
  std::vector<Repeat> repeats;
  for (const Dataset& set : sets) {
    for (const Utterance& utterance : set.corpus.utterances) {
      const auto [first, fresh] = firsts.try_emplace(utterance.measured.digest, &set, &utterance);
      if (!fresh) repeats.push_back({&set, &utterance, first->second.first, first->second.second});
    }
  }
  return repeats;
}

}  // namespace asr
