#pragma once

#include <optional>

#include "asr/data/text.h"
#include "asr/data/vocabulary.h"
#include "options/command_line.h"
#include "output/output_guard.h"

namespace asr::app {

/// The options of the `asr lm` commands that choose how text is normalised.
class TextOptions {
 public:
  struct Target {
    TextRules rules;
    std::optional<Vocabulary> vocabulary;
  };

  void define(const Options& command);
  Target target() const;
  void add_inputs_to(OutputGuard& guard) const {
    guard.add_input(model_);
    guard.add_input(alphabet_);
  }
  /// True if no option sets the casing style, so that Turkish must be detected from the text.
  bool leaves_style_open() const { return model_.empty() && alphabet_.empty() && !has_style(); }

 private:
  bool has_style() const { return normalize_.value_or(Normalize::automatic) != Normalize::automatic; }
  Target given_target() const;

  std::optional<Normalize> normalize_;
  std::string model_;
  std::string alphabet_;
};

/// Removes the sentence markers <s> and </s>, which some corpora have on each line.
std::string without_marks(std::string_view line);

}  // namespace asr::app
