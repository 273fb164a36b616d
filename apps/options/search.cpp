#include "options/search.h"

#include <fmt/ranges.h>

#include <charconv>
#include <cmath>

#include "options/model_options.h"
#include "output/output_journal.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

constexpr std::string_view no_language_model = "none";

// "word" or "word:7.5".
HotWord parse_hot_word(const std::string& entry) {
  const std::size_t colon = entry.rfind(':');
  HotWord word{entry.substr(0, colon)};
  if (colon == std::string::npos) return word;
  const std::string_view number = std::string_view(entry).substr(colon + (entry[colon + 1] == '+' ? 2 : 1));
  word.boost = std::nan("");
  if (std::from_chars(number.begin(), number.end(), word.boost).ptr != number.end() ||
      !(std::abs(word.boost) <= 100))
    throw UsageError(
        fmt::format("--hot-word takes WORD or WORD:BOOST, with a boost from -100 to 100; not \"{}\"", entry));
  return word;
}

}  // namespace

void SearchArguments::define(Options& parent, Weights weights) {
  Options options = parent.in_group("Beam search and language model");
  options.text("--lm", "FILE", language_model_,
               "A language model: from asr lm build, ARPA, KenLM, a DeepSpeech scorer, or none (default: the "
               "model's own, if it has one)");
  options.count("--beam", beam_, 1, 10'000,
                "Hypotheses kept (default: 1, greedy; with --lm or --hot-word 100, or 16 for a transducer)");
  if (weights == Weights::given) {
    options.number("--lm-weight", weight_, 0, 100, "Of its log-probabilities (default: as tuned, or 0.5)");
    options.number("--word-bonus", word_bonus_, -100, 100, "Added for each word (default: as tuned, or 1)");
  }
  options.choice("--vocabulary", vocabulary_, {"open", "closed"},
                 "Closed writes only its words (default: open, but closed for a scorer)");
  options.text("--alphabet", "FILE", alphabet_,
               "The one that a DeepSpeech checkpoint or scorer was made with, or that saved logits follow");
  options.repeated("--hot-word", "WORD[:BOOST]", hot_words_,
                   "Favour this word or phrase (default boost: 10); may be repeated");
  options.positive("--beam-margin", margin_, 1000,
                   "Drop hypotheses this many nats behind the best (default: 15)");
  options.count("--beam-labels", most_labels_, 1, 1'000'000, "Labels tried at a frame (default: 32)");
  options.positive("--beam-mass", label_mass_, 1,
                   "CTC tries only the likeliest labels that add up to this (default: 1)");
  options.positive("--blank-skip", blank_skip_, 1,
                   "Start no label where CTC's blank is likelier (default: 0.9999)");
}

void SearchArguments::define_n_best(Options& options) {
  options.count("--n-best", n_best_, 1, 10000, "List so many texts with their scores, in --format json");
}

void SearchArguments::add_inputs_to(OutputGuard& guard) const {
  for (const std::string& path : {language_model_, language_model_ + ".weights.json", alphabet_})
    guard.add_input(path);
}

std::string SearchArguments::stamp() const {
  const auto shown = [](const auto& value) { return value ? fmt::format("{}", *value) : ""; };
  const std::array fields{
      shown(beam_),
      shown(n_best_),
      shown(weight_),
      shown(word_bonus_),
      shown(margin_),
      shown(most_labels_),
      shown(blank_skip_),
      shown(label_mass_),
      vocabulary_,
      language_model_ == no_language_model ? language_model_ : file_stamp(language_model_),
      file_stamp(language_model_ + ".weights.json"),
      file_stamp(alphabet_)};
  return fmt::format("{}\n{}", fmt::join(fields, "\n"), fmt::join(hot_words_, "\n"));
}

SearchOptions SearchArguments::options(bool for_transducer, bool has_bundled) const {
  const bool is_given = !language_model_.empty() && language_model_ != no_language_model;
  const bool has_language_model = is_given || (has_bundled && language_model_.empty());
  if (!has_language_model && (weight_ || word_bonus_ || !vocabulary_.empty()))
    throw UsageError("--lm-weight, --word-bonus and --vocabulary need --lm");
  SearchOptions search{.lm_weight = weight_, .word_bonus = word_bonus_, .scorer_alphabet = alphabet_};
  for (const std::string& entry : hot_words_) search.hot_words.push_back(parse_hot_word(entry));
  if (is_given) search.language_model = open_language_model(language_model_);
  search.bundled_language_model = language_model_.empty();
  if (!vocabulary_.empty()) search.closed_vocabulary = vocabulary_ == "closed";
  const Index wide = wide_beam(for_transducer);
  search.beam =
      static_cast<int>(beam_.value_or(has_language_model || !hot_words_.empty() || n_best_ ? wide : 1));
  search.n_best = static_cast<int>(n_best_.value_or(1));
  search.margin = margin_.value_or(search.margin);
  search.most_labels = static_cast<int>(most_labels_.value_or(search.most_labels));
  search.blank_skip = blank_skip_.value_or(search.blank_skip);
  search.label_mass = label_mass_.value_or(search.label_mass);
  return search;
}

std::unique_ptr<Transcriber> SearchArguments::open(Context& ctx, const std::string& model) const {
  return open(ctx, open_model(model, alphabet_));
}

std::unique_ptr<Transcriber> SearchArguments::open(Context& ctx, const StoredModel& stored) const {
  auto transcriber =
      std::make_unique<Transcriber>(ctx, stored,
                                    options(stored.description.architecture.head->is_autoregressive(),
                                            static_cast<bool>(stored.find_language_model)));
  for (const std::string& note : transcriber->notes()) print_note(note);
  return transcriber;
}

}  // namespace asr::app
