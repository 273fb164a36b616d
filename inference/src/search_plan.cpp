#include "asr/inference/search_plan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/utf8.h"
#include "asr/core/words.h"
#include "asr/data/language_codes.h"
#include "asr/decoder/ctc_search.h"
#include "asr/importers/deepspeech.h"
#include "asr/inference/writing_style.h"
#include "word_matching.h"

namespace asr {
namespace {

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

// A model that writes prose in word pieces has learnt much of its language. At the usual weight, Parakeet
// drops whole utterances whose words a small language model lacks. This weight was chosen on speechocean762's
// dev set.
LmWeights untuned_weights(const SearchTarget& target) {
  const bool knows_language =
      target.vocabulary.pieces() != nullptr && writes_prose(target.text_rules, target.vocabulary);
  return knows_language ? LmWeights{.weight = 0.1} : LmWeights();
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
  options_.language = language_code(options_.language);
  require(is_utf8(options_.prompt), for_setting("prompt"), "the prompt is not UTF-8; convert it");
  // Whisper's text starts with a space.
  if (const auto words = words_of(options_.prompt); !words.empty() && target.head->attends_to_frames())
    prompt_ = target.vocabulary.encode(fmt::format(" {}", fmt::join(words, " ")));
  target.head->validate(options_, std::ssize(prompt_));
  const bool needs_beam = options_.language_model || !options_.hot_words.empty() || options_.n_best > 1;
  if (options_.beam == 0 && !needs_beam && options_.guards && target.head->attends_to_frames())
    retry_beam_ = target.head->default_beam();
  if (options_.beam == 0) options_.beam = needs_beam ? target.head->default_beam() : 1;
  if (options_.beam == 1 && !needs_beam) return;

  WordScorer::Settings settings;
  LmSpelling lm_spelling;
  if (options_.language_model) {
    settings = adopt_language_model(target);
    lm_spelling = find_lm_spelling(target, settings, options_.language_model->path().string(), notes_);
  }
  // In a script with no spaces, each character is a word.
  const bool by_character = (options_.language_model && options_.language_model->is_for_bytes()) ||
                            is_of_characters(settings.lexicon);
  const bool spaced = !by_character && std::ranges::any_of(spellings_, [](const std::string& unit) {
    return unit.find(' ') != std::string::npos;
  });
  settings.by_character = target.vocabulary.is_of_bytes() && by_character;
  match_words(target, lm_spelling, spaced, options_.hot_words, settings);
  words_ = WordScorer(std::move(settings));
}

WordScorer::Settings SearchPlan::adopt_language_model(const SearchTarget& target) {
  const LanguageModel& model = *options_.language_model;
  const std::string name = model.path().string();
  const bool scorer = model.format() == LanguageModel::Format::scorer;
  const LmWeights stored = model.weights().value_or(untuned_weights(target));
  WordScorer::Settings settings{
      .ngrams = &model.ngrams(),
      .lexicon = model.lexicon(likely_alphabets(target.vocabulary, options_, target.original_labels)),
      .weights = {options_.lm_weight.value_or(stored.weight),
                  options_.word_bonus.value_or(stored.word_bonus)},
      .closed = options_.closed_vocabulary.value_or(model.is_closed()),
      .scores_end = !scorer};  // DeepSpeech ignores </s>, and its scorers were tuned that way
  const bool has_words = std::ranges::any_of(
      settings.lexicon.nodes(), [](const Lexicon::Node& node) { return node.word != unknown_word; });
  notes_.push_back(fmt::format(
      "language model: {}, {}-grams, {} vocabulary; weight {:g}, word bonus {:g}{}", name,
      model.ngrams().order(), settings.closed ? "closed" : "open", settings.weights.weight,
      settings.weights.word_bonus,
      model.weights() || options_.lm_weight ? "" : " (the defaults; tuning on a dev set finds better ones)"));
  if (!has_words) {
    require(!settings.closed,
            "{}: has no list of its words, so its vocabulary cannot be closed; give its scorer or ARPA file",
            name);
    notes_.push_back(name +
                     ": has no list of its words, so the search cannot look ahead; its scorer or ARPA file "
                     "would do better");
  }
  return settings;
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
