#include "options/scoring_option.h"

#include "terminal/progress_bar.h"

namespace asr::app {

void ScoringOption::define(Options& options) {
  options.choice(
      "--scoring", name_, {"standard", "english", "basic", "verbatim"},
      "Text normalisation before errors are counted: standard ignores case and punctuation, english "
      "and basic are Whisper's normalisers, and verbatim compares the text as written");
}

std::optional<Scoring> ScoringOption::open() const {
  return named_scoring(name_.empty() ? "standard" : name_, download_display());
}

}  // namespace asr::app
