#pragma once

#include <optional>

#include "asr/data/text.h"
#include "asr/data/vocabulary.h"
#include "options/command_line.h"
#include "output/output_guard.h"

namespace asr::app {

/// The options that say whose text a language model is for.
class TextOptions {
 public:
  struct Target {
    TextRules rules;
    std::optional<Vocabulary> vocabulary;
  };

  void define(Options& options);
  Target target() const;
  void add_inputs_to(OutputGuard& guard) const {
    guard.add_input(model_);
    guard.add_input(alphabet_);
  }
  /// Whether nothing has said if the text is Turkish.
  bool leaves_style_open() const { return model_.empty() && alphabet_.empty() && !has_style(); }

 private:
  bool has_style() const { return normalize_.value_or(Normalize::automatic) != Normalize::automatic; }
  Target given_target() const;

  std::optional<Normalize> normalize_;
  std::string model_;
  std::string alphabet_;
};

/// Without the sentence marks that some corpora have on each line.
std::string without_marks(std::string_view line);

}  // namespace asr::app
