#include "asr/inference/search_plan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "asr/core/check.h"
#include "asr/core/words.h"
#include "asr/decoder/ctc_search.h"
#include "asr/importers/deepspeech.h"

namespace asr {
namespace {

using Case = TextRules::Case;

void validate(const SearchOptions& options) {
  require(options.beam >= 0, "a beam cannot keep {} hypotheses", options.beam);
  require(options.n_best >= 1 && options.most_labels >= 1 && options.margin > 0 && options.blank_skip > 0 &&
              options.label_mass > 0,
          "a search's n_best, most_labels, margin, blank_skip and label_mass must be above 0");
  require(options.language_model || !(options.lm_weight || options.word_bonus || options.closed_vocabulary),
          for_setting("lm_weight"), "lm_weight, word_bonus and closed_vocabulary need a language model");
  const double weight = options.lm_weight.value_or(0);
  require(weight >= 0 && weight <= 100 && std::abs(options.word_bonus.value_or(0)) <= 100,
          "a language model's weight must be from 0 to 100, and its word bonus from -100 to 100");
}

// The set of characters that a vocabulary can write.
class Characters {
 public:
  explicit Characters(std::string all) : all_(std::move(all)) {
    for (const std::string_view character : characters_of(all_)) {
      if (character.size() == 1) ascii_[static_cast<unsigned char>(character[0])] = true;
      set_.insert(character);
    }
  }
  Characters(const Characters&) = delete;
  Characters& operator=(const Characters&) = delete;
  ~Characters() = default;

  bool can_spell(std::string_view word) const {
    if (std::ranges::all_of(word, [&](unsigned char byte) { return ascii_[byte]; })) return true;
    return std::ranges::all_of(characters_of(word),
                               [&](std::string_view character) { return set_.contains(character); });
  }

 private:
  std::string all_;
  std::array<bool, 256> ascii_{};
  std::unordered_set<std::string_view> set_;
};

Index count_spellable(const Lexicon& lexicon, const std::string& alphabet) {
  const Characters characters(alphabet);
  Index count = 0;
  lexicon.for_each_word([&](std::string_view word) { count += characters.can_spell(word) ? 1 : 0; });
  return count;
}

// True for a character-level language model, as for Chinese. A lexicon of one-letter English words does not
// count.
bool is_of_characters(const Lexicon& lexicon) {
  constexpr std::size_t most_nodes = 200'000;  // enough for every character in use
  bool single = lexicon.nodes().size() < most_nodes;
  bool wide = false;
  if (!single) return false;
  lexicon.for_each_word([&](std::string_view word) {
    single = single && std::ranges::count_if(word, starts_character) == 1;
    wide = wide || word.size() > 2;
  });
  return single && wide;
}

// A DeepSpeech scorer spells its words by label number, and does not store its alphabet. These are the
// candidates.
std::vector<deepspeech::Labels> likely_alphabets(const Vocabulary& vocabulary, const SearchOptions& options,
                                                 const deepspeech::Labels& original) {
  std::vector<deepspeech::Labels> alphabets;
  if (!options.scorer_alphabet.empty()) alphabets = deepspeech::readings_of(options.scorer_alphabet);
  alphabets.insert(alphabets.end(),
                   {original.empty() ? vocabulary.spellings() : original, deepspeech::english_labels()});
  return alphabets;
}

}  // namespace

SearchPlan::SearchPlan(const SearchTarget& target, SearchOptions options)
    : spellings_(target.vocabulary.spellings()),
      frame_seconds_(target.frame_seconds),
      options_(std::move(options)) {
  validate(options_);
  const bool needs_beam = options_.language_model || !options_.hot_words.empty() || options_.n_best > 1;
  if (options_.beam == 0) options_.beam = needs_beam ? target.default_beam : 1;

  const Vocabulary& vocabulary = target.vocabulary;
  const TextRules& rules = target.text_rules;
  WordScorer::Settings settings;
  const Case letter_case = options_.language_model ? adopt_language_model(target, settings) : Case::keep;
  // In a script with no spaces, each character is a word.
  const bool by_character = (options_.language_model && options_.language_model->is_for_bytes()) ||
                            is_of_characters(settings.lexicon);
  const bool spaced = !by_character && std::ranges::any_of(spellings_, [](const std::string& unit) {
    return unit.find(' ') != std::string::npos;
  });
  const bool bytes = vocabulary.is_of_bytes();
  settings.by_character = bytes && by_character;
  for (const std::string& spelling : spellings_)
    settings.spellings.push_back(bytes ? spelling
                                       : rules.in_case(spelling, letter_case) + (spaced ? "" : " "));

  const Characters characters(encode_utf8(vocabulary.characters()));
  for (const auto& [text, boost] : options_.hot_words) {
    const std::string words = rules.normalize(text);
    require(!words.empty() && (bytes || characters.can_spell(words)),
            "the hot word \"{}\" cannot be spelt with the model's alphabet; write it as it sounds", text);
    require(std::abs(boost) <= 100, "the boost of \"{}\" must be from -100 to 100", text);
    std::vector<std::string_view> parts = spaced ? words_of(words) : characters_of(words);
    std::erase(parts, " ");
    settings.hot_words.emplace_back(rules.in_case(fmt::format("{}", fmt::join(parts, " ")), letter_case),
                                    boost);
  }
  words_ = WordScorer(std::move(settings));
}

Case SearchPlan::adopt_language_model(const SearchTarget& target, WordScorer::Settings& settings) {
  const Vocabulary& vocabulary = target.vocabulary;
  const TextRules& rules = target.text_rules;
  const LanguageModel& model = *options_.language_model;
  const std::string name = model.path().string();
  const bool scorer = model.format() == LanguageModel::Format::scorer;
  const LmWeights stored = model.weights().value_or(LmWeights());
  settings = {.ngrams = &model.ngrams(),
              .lexicon = model.lexicon(likely_alphabets(vocabulary, options_, target.original_labels)),
              .weights = {options_.lm_weight.value_or(stored.weight),
                          options_.word_bonus.value_or(stored.word_bonus)},
              .closed = options_.closed_vocabulary.value_or(model.is_closed()),
              .scores_end = !scorer};  // DeepSpeech ignores </s>, and its scorers were tuned that way
  const auto words = std::ranges::count_if(
      settings.lexicon.nodes(), [](const Lexicon::Node& node) { return node.word != unknown_word; });
  notes_.push_back(fmt::format(
      "language model: {}, {}-grams, {} vocabulary; weight {:g}, word bonus {:g}{}", name,
      model.ngrams().order(), settings.closed ? "closed" : "open", settings.weights.weight,
      settings.weights.word_bonus,
      model.weights() || options_.lm_weight ? "" : " (the defaults; tuning on a dev set finds better ones)"));
  if (words == 0) {
    require(!settings.closed,
            "{}: has no list of its words, so its vocabulary cannot be closed; give its scorer or ARPA file",
            name);
    notes_.push_back(name +
                     ": has no list of its words, so the search cannot look ahead; its scorer or ARPA file "
                     "would do better");
    return Case::keep;
  }

  if (vocabulary.is_of_bytes()) return Case::keep;
  const std::string alphabet = encode_utf8(vocabulary.characters());
  Case chosen = Case::keep;
  Index spellable = count_spellable(settings.lexicon, alphabet);
  for (const Case other : {Case::upper, Case::lower}) {
    const Index count =
        2 * spellable < words ? count_spellable(settings.lexicon, rules.in_case(alphabet, other)) : 0;
    if (count <= 2 * spellable) continue;
    chosen = other;
    spellable = count;
    notes_.push_back(fmt::format("{}: its words are in {} case, unlike the alphabet; the case is folded",
                                 name, other == Case::upper ? "upper" : "lower"));
  }
  require(spellable > 0,
          "{}: none of its {} words can be spelt with the model's alphabet; build one from text in the "
          "model's script",
          name, words);
  if (10 * spellable < 9 * words)
    notes_.push_back(fmt::format("{}: only {} of its {} words can be spelt with the model's alphabet", name,
                                 spellable, words));
  return chosen;
}

std::vector<ScoredPath> SearchPlan::search_ctc(std::span<const float> logits) const {
  return asr::search_ctc(logits, std::ssize(spellings_) + 1, options_, words_);
}

// Hypotheses that differ only in spaces or in their subword segmentation spell the same text, which is listed
// once.
Transcript SearchPlan::transcript(std::span<const ScoredPath> results) const {
  Transcript best = spell(results.front().path, spellings_, frame_seconds_);
  for (const ScoredPath& result : results) {
    if (options_.n_best == 1 || std::ssize(best.alternatives) == options_.n_best) break;
    Transcript own = spell(result.path, spellings_, frame_seconds_);
    if (std::ranges::count(best.alternatives, own.text, &Alternative::text) == 0)
      best.alternatives.push_back({std::move(own.text), result.score, std::move(own.words)});
  }
  return best;
}

}  // namespace asr
