#include "options/search.h"

#include <fmt/ranges.h>

#include "options/default_model.h"
#include "options/usage_error.h"
#include "output/output_journal.h"
#include "terminal/console.h"
#include "terminal/progress_bar.h"

namespace asr::app {
namespace {

constexpr std::string_view no_language_model = "none";
constexpr const char* weights_need_lm = "--lm-weight, --word-bonus and --vocabulary need --lm";

}  // namespace

void SearchArguments::define(Options& parent, Weights weights) {
  Options options = parent.in_group("Beam search and language model");
  options.text(
      "--lm", "FILE", language_model_,
      "N-gram language model: from asr lm build, ARPA, KenLM, a DeepSpeech scorer, or none (default: the "
      "one published with the model, if any)");
  options.count("--beam", beam_, 1, 10'000,
                "Beam size (default: 1, which is greedy; with a language model, hot words or an n-best list, "
                "100 for CTC, 16 for a transducer and 5 for Whisper)");
  if (weights == Weights::given) {
    options.number("--lm-weight", weight_, 0, 100,
                   "Language model weight, alpha (default: as tuned, or 0.1 to 0.5)");
    options.number("--word-bonus", word_bonus_, -100, 100,
                   "Word insertion bonus, beta (default: as tuned, or 1)");
  }
  options.choice(
      "--vocabulary", vocabulary_, {"open", "closed"},
      "A closed vocabulary limits the output to the language model's words (default: open, but closed "
      "for a DeepSpeech scorer)");
  options.text("--alphabet", "FILE", alphabet_,
               "Alphabet file of a DeepSpeech checkpoint or scorer, or of saved logits");
  hot_words_.define(options);
  options.positive("--beam-margin", margin_, 1000,
                   "Prune hypotheses that are this many nats behind the best (default: 15)");
  options.count("--beam-labels", most_labels_, 1, 1'000'000,
                "Number of labels tried at each frame (default: 32)");
  options.positive("--beam-mass", label_mass_, 1,
                   "CTC tries the likeliest labels until their probabilities add up to this (default: 1)");
  options.positive("--blank-skip", blank_skip_, 1,
                   "CTC starts no label on a frame whose blank probability is above this (default: 0.9999)");
  if (weights == Weights::tuned) return;
  Options whisper = parent.in_group("Whisper");
  whisper.text("--language", "CODE", language_,
               "The spoken language, such as ja or Japanese. Without --model, one that Parakeet lacks "
               "chooses Whisper (default: detected)");
  whisper.flag("--translate", translate_, "Write English, whatever language is spoken");
  whisper.text("--prompt", "TEXT", prompt_, "Text to continue from, which suggests spellings and style");
  whisper.flag("--no-guards", no_guards_,
               "Keep the model's first result, even if it loops, skips speech or is invented over silence");
}

void SearchArguments::define_n_best(Options& options) {
  options.in_group("Beam search and language model")
      .count("--n-best", n_best_, 1, 10000,
             "List this many hypotheses with their scores; needs --format json");
}

void SearchArguments::add_inputs_to(OutputGuard& guard) const {
  for (const std::string& path : {language_model_, language_model_ + ".weights.json", alphabet_})
    guard.add_input(path);
  for (const std::string& path : hot_words_.files()) guard.add_input(path);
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
  std::string text = fmt::format("{}\n{}", fmt::join(fields, "\n"), hot_words_.listing());
  if (!language_.empty() || translate_ || no_guards_ || !prompt_.empty())
    text += fmt::format("\n{} {} {} {}", language_, translate_, no_guards_, prompt_);
  return text;
}

SearchOptions SearchArguments::options() const {
  const bool is_given = !language_model_.empty() && language_model_ != no_language_model;
  SearchOptions search{.lm_weight = weight_, .word_bonus = word_bonus_, .scorer_alphabet = alphabet_};
  search.hot_words = hot_words_.phrases();
  if (is_given) search.language_model = open_language_model(language_model_);
  search.bundled_language_model = language_model_.empty();
  if (!vocabulary_.empty()) search.closed_vocabulary = vocabulary_ == "closed";
  search.beam = static_cast<int>(beam_.value_or(search.beam));
  search.n_best = static_cast<int>(n_best_.value_or(1));
  search.margin = margin_.value_or(search.margin);
  search.most_labels = static_cast<int>(most_labels_.value_or(search.most_labels));
  search.blank_skip = blank_skip_.value_or(search.blank_skip);
  search.label_mass = label_mass_.value_or(search.label_mass);
  search.language = language_;
  search.translate = translate_;
  search.prompt = prompt_;
  search.guards = !no_guards_;
  return search;
}

std::string SearchArguments::model_for(const std::string& given) const {
  if (!is_default_model(given)) return given;
  const std::string chosen = choose_default_model(language_, translate_, !prompt_.empty());
  const bool has_lm = !language_model_.empty() && language_model_ != no_language_model;
  if (chosen != given && (has_lm || weight_ || word_bonus_ || !vocabulary_.empty()))
    throw UsageError(
        "these options need Whisper, which takes no language model; try --hot-words or --prompt");
  return chosen;
}

Recognizer SearchArguments::open(const std::shared_ptr<Context>& ctx, const std::string& model,
                                 const RecognizerOptions& more) const {
  SearchOptions search = options();
  // The default model has no language model of its own, so this need not wait for its download.
  if (is_default_model(model) && !search.language_model && (weight_ || word_bonus_ || !vocabulary_.empty()))
    throw UsageError(weights_need_lm);
  if (is_default_model(model) && !std::exchange(search.language, {}).empty())
    print_note(
        "the default model knows that language, and finds it by itself; to force it, give a Whisper --model");
  try {
    return open_recognizer(ctx, model, search, more);
  } catch (const Error& error) {
    rethrow(error);
  }
}

void SearchArguments::rethrow(const Error& error) const {
  if (error.setting() == "lm_weight") throw UsageError(weights_need_lm);
  hot_words_.rethrow_with_place(error);
  std::rethrow_exception(std::current_exception());
}

Recognizer open_recognizer(const std::shared_ptr<Context>& ctx, const std::string& model,
                           const SearchOptions& search, RecognizerOptions options) {
  options.downloads = download_display();
  if (needs_first_download(model)) announce_default_model(model);
  try {
    Recognizer recognizer(ctx, model, search, options);
    for (const std::string& note : recognizer.notes()) print_note(note);
    return recognizer;
  } catch (const Error& error) {
    if (needs_first_download(model)) rethrow_with_offline_hint(error, model);
    throw;
  }
}

Recognizer open_aligner(const std::shared_ptr<Context>& ctx, const std::string& model,
                        const std::string& alphabet) {
  return open_recognizer(ctx, model, {.scorer_alphabet = alphabet, .bundled_language_model = false});
}

std::string model_stamp(const std::string& name, const ModelInfo& model) {
  if (!model.checksum.empty()) return model.checksum;
  const std::string language = name.substr(std::min(name.rfind(':'), name.size()));
  return file_stamp(model.path) + language + model.vocabulary;
}

}  // namespace asr::app
