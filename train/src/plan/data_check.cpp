#include "asr/train/data_check.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_map>

#include "asr/core/check.h"
#include "asr/data/corpus.h"
#include "distributed/collectives.h"
#include "objectives/objective.h"

namespace asr {
namespace {

void for_each_training_row(std::span<const Dataset> sets,
                           FunctionRef<void(const Manifest&, const Utterance&)> visit) {
  for (const Dataset& set : sets) {
    if (set.role != Role::train) continue;
    for (const Utterance& utterance : set.corpus.utterances) visit(set.corpus, utterance);
  }
}

// An initial model keeps its normalisation style, except that the standard style can become the Turkish one.
TextRules::Style choose_style(const TrainingOptions& options, TextRules::Style so_far,
                              std::span<const Dataset> sets) {
  if (options.normalize != Normalize::automatic) return style_of(options.normalize);
  if (!options.init.empty() && so_far != TextRules::Style::standard) return so_far;
  TurkishTally tally;
  for_each_training_row(sets,
                        [&](const Manifest&, const Utterance& utterance) { tally.add(utterance.text); });
  return tally.is_turkish() ? TextRules::Style::turkish : TextRules::Style::standard;
}

// Editors often trim the alphabet file's line that holds the space. Every transcript of more than one word
// would then be skipped.
void require_space(const TrainingOptions& options, const Alphabet& alphabet, std::span<const Dataset> sets) {
  if (alphabet.find(U' ')) return;
  for_each_training_row(sets, [&](const Manifest& corpus, const Utterance& utterance) {
    if (utterance.text.find(' ') == std::string::npos) return;
    fail("{}: has no space, which {} needs; add a line that holds one space", options.alphabet,
         corpus.where(utterance.place));
  });
}

WordPieces train_word_pieces(Index count, std::span<const Dataset> sets, Communicator& peers) {
  std::vector<std::string_view> transcripts;
  for_each_training_row(sets,
                        [&](const Manifest&, const Utterance& row) { transcripts.emplace_back(row.text); });
  if (transcripts.empty()) sets.front().require_usable();
  return {peers.broadcast(peers.is_leader() ? WordPieces::train(transcripts, count).model() : ""),
          "word pieces"};
}

// Trains word pieces or adds the transcripts' characters, unless the options fix the vocabulary.
Vocabulary complete_vocabulary(const TrainingOptions& options, const Vocabulary& so_far,
                               std::span<const Dataset> sets, Communicator& peers) {
  if (options.pieces) return train_word_pieces(*options.pieces, sets, peers);
  const bool can_grow = so_far.alphabet() != nullptr || so_far.tokens() != nullptr;
  if (!can_grow || !options.alphabet.empty() || (options.keep_vocabulary && so_far.blank() > 0))
    return so_far;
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

// Tokenises the transcripts, and skips the utterances that have too few frames for their tokens.
void tokenize(Dataset& set, const ModelDescription& description, int threads) {
  const Architecture& architecture = description.architecture;
  const Vocabulary& vocabulary = description.vocabulary;
  const ObjectiveType& objective = objective_type(architecture);
  const FrontEnd front_end(architecture.features);
  const double frame_ms = 1000 * front_end.frame_seconds() * static_cast<double>(architecture.time_stride());
  // Whisper's first word has a space before it, like the others, except in scripts that have none.
  const auto encode = [&](const Utterance& row) {
    const bool has_space =
        vocabulary.byte_level_bpe() != nullptr && !is_unspaced(decode_utf8(row.text).at(0));
    return vocabulary.encode(has_space ? " " + row.text : row.text);
  };
  keep_if_valid(set.corpus, threads, [&](const Utterance& utterance) {
    const Index samples = utterance.measured.samples;
    const Index frames = architecture.output_frames(front_end.frames(samples));
    require(frames > 0, "{}: is too short to hold speech, at {} ms; remove the row", utterance.audio,
            1000 * samples / architecture.features.sample_rate);
    const Labels labels = encode(utterance);
    const Index needed = objective.min_frames(*architecture.head, labels);
    require(needed <= frames,
            "{}: its {} {} are too many for the frame rate: the transcript needs {} frames, and the network "
            "makes {}, one every {:g} ms; check the row, or use smaller strides or {}",
            utterance.audio, labels.size(), vocabulary.unit_name(), needed, frames, frame_ms,
            vocabulary.pieces() != nullptr ? "more word pieces" : "word pieces");
  });
  set.labels.reserve(set.corpus.utterances.size());
  for (const Utterance& utterance : set.corpus.utterances) set.labels.push_back(encode(utterance));
}

}  // namespace

std::string_view name_of(Role role) {
  return std::array{"train", "dev", "test"}.at(static_cast<std::size_t>(role));
}

double Dataset::skipped_share() const {
  const auto skipped = static_cast<double>(corpus.skipped.size());
  return skipped /
         (skipped + static_cast<double>(std::max<Index>(std::ssize(corpus.utterances) - extra_spans, 0)));
}

void Dataset::require_usable() const {
  if (corpus.utterances.empty())
    fail("no row is usable; for example {}", corpus.describe(corpus.skipped.at(0)));
}

std::string Dataset::describe(const Example& example, std::string_view problem) const {
  const Utterance& utterance = corpus.utterances[example.utterance];
  return corpus.describe({utterance.place, fmt::format("{}: {}", utterance.audio, problem)});
}

std::vector<Dataset> read_datasets(const TrainingOptions& options) {
  std::vector<Dataset> sets;
  const auto add = [&](Role role, std::span<const std::string> paths, Index limit) {
    if (paths.empty()) return;
    sets.push_back({role, read_manifests(paths, Wanted::both, name_of(role))});
    limit_rows(sets.back().corpus, limit, role == Role::dev, true);
  };
  std::vector<std::string> validated = options.dev;
  validated.insert(validated.end(), options.watch.begin(), options.watch.end());
  add(Role::train, options.train, options.limit_train);
  add(Role::dev, validated, options.limit_dev);
  add(Role::test, options.test, 0);
  return sets;
}

double longest_row_seconds(const TrainingOptions& options, const Architecture& architecture) {
  return std::min(options.max_seconds, architecture.window_seconds().value_or(options.max_seconds));
}

void check_data(const TrainingOptions& options, ModelDescription& description, std::span<Dataset> sets,
                Communicator& peers, int threads, const std::function<void()>& edit_texts) {
  auto labelled = sets | std::views::filter([](const Dataset& set) { return set.role != Role::test; });
  description.text_rules.style = choose_style(options, description.text_rules.style, sets);
  for (Dataset& set : labelled) normalize_transcripts(set.corpus, description.text_rules, threads);
  if (!options.alphabet.empty() && description.vocabulary.alphabet() != nullptr)
    require_space(options, *description.vocabulary.alphabet(), sets);

  const int sample_rate = description.architecture.features.sample_rate;
  const double longest = longest_row_seconds(options, description.architecture);
  for (Dataset& set : sets) {
    measure_together(set.corpus, peers, threads, [&](const Utterance& utterance) {
      const bool is_measured = utterance.measured.samples > 0 &&
                               static_cast<double>(utterance.measured.samples) <= longest * sample_rate;
      if (is_measured) return utterance.measured;
      return set.role == Role::test ? measure_clip(utterance, sample_rate)
                                    : measure_speech(utterance, sample_rate, longest);
    });
  }
  if (edit_texts) edit_texts();
  description.vocabulary = complete_vocabulary(options, description.vocabulary, sets, peers);
  for (Dataset& set : labelled) tokenize(set, description, threads);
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
