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
  if (name_ == "english") return english_scoring(download_display());
  if (name_ == "basic") return basic_scoring();
  if (name_ == "verbatim") return verbatim_scoring();
  return std::nullopt;
}

}  // namespace asr::app
