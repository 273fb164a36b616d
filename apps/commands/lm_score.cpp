#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "asr/core/text_lines.h"
#include "asr/core/words.h"
#include "asr/inference/search_plan.h"
#include "commands.h"
#include "commands/lm_text.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

struct LmScoreArguments {
  std::string language_model;
  std::string input = "-";
  TextOptions text;
};

class Scorer {
 public:
  Scorer(const LanguageModel& model, TextRules rules)
      : model_(model), ngrams_(model.ngrams()), rules_(std::move(rules)) {}

  // Prints a sentence's log10 probability. A word that is in the model's vocabulary is not normalised,
  // because the model may have been built with other text rules.
  void score(std::string_view line) {
    std::vector<WordId> ids;
    const std::string text = without_marks(line);
    for (const std::string_view word : words_of(text)) {
      const std::string normalized =
          ngrams_.find(word) != unknown_word ? std::string(word) : rules_.normalize(word);
      for (const std::string_view part : words_of(normalized)) ids.push_back(find_in_any_case(part));
    }
    ids.push_back(ngrams_.find(end_mark));
    History history = ngrams_.sentence_start();
    double sum = 0;
    Index unknown = 0;
    for (const WordId id : ids) {
      const double own = ngrams_.score(history, id);
      sum += own;
      (id == unknown_word ? unknown_sum_ : known_sum_) += own;
      unknown += id == unknown_word ? 1 : 0;
    }
    ++sentences_;
    tokens_ += std::ssize(ids);
    unknown_ += unknown;
    print_result(fmt::format("{:.6f}\t{}\t{}", sum, unknown, printable(line)));
  }

  void summarize() const {
    const auto perplexity = [](double sum, Index count) {
      return std::pow(10, -sum / static_cast<double>(count));
    };
    if (sentences_ == 0) return;
    print_note(
        fmt::format("perplexity {:.6g}, or {:.6g} without the {} unknown words; {} sentences, {} words",
                    perplexity(known_sum_ + unknown_sum_, tokens_),
                    perplexity(known_sum_, tokens_ - unknown_), unknown_, sentences_, tokens_ - sentences_));
  }

 private:
  WordId find_in_any_case(std::string_view word) {
    if (const WordId id = ngrams_.find(word); id != unknown_word) return id;
    for (const TextRules::Case other : {TextRules::Case::upper, TextRules::Case::lower}) {
      const WordId id = ngrams_.find(rules_.in_case(word, other));
      if (id == unknown_word) continue;
      if (!std::exchange(folded_, true))
        print_note(
            fmt::format("{}: has \"{}\" in another case; the case is folded", model_.path().string(), word));
      return id;
    }
    return unknown_word;
  }

  const LanguageModel& model_;
  const NgramModel& ngrams_;
  TextRules rules_;
  bool folded_ = false;
  Index sentences_ = 0;
  Index tokens_ = 0;  // The number of tokens scored: the words, plus one </s> per sentence.
  Index unknown_ = 0;
  double known_sum_ = 0;
  double unknown_sum_ = 0;
};

int score(const LmScoreArguments& args) {
  const auto [rules, vocabulary] = args.text.target();
  const std::shared_ptr<const LanguageModel> model = open_language_model(args.language_model);
  if (vocabulary) {
    const SearchPlan fitted({*vocabulary, rules}, {.language_model = model});
    for (const std::string& note : fitted.notes()) print_note(note);
  }
  Scorer scorer(*model, rules);
  TextLines lines(args.input);
  while (const std::optional<std::string_view> line = lines.next()) scorer.score(*line);
  scorer.summarize();
  return 0;
}

}  // namespace

Action define_lm_score(Options& options) {
  const auto args = std::make_shared<LmScoreArguments>();
  options.group("Input");
  options.text("text", "FILE", args->input,
               "Text file to score, with one sentence per line (default: standard input)");
  options.required("--lm", "FILE", args->language_model,
                   "Language model: ARPA, KenLM binary, DeepSpeech scorer or compact file");
  args->text.define(options);
  return [args] { return score(*args); };
}

}  // namespace asr::app
