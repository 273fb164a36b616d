#pragma once

#include "asr/inference/scoring.h"
#include "options/command_line.h"

namespace asr::app {

/// The --scoring option, which chooses how text is normalised before errors are counted.
class ScoringOption {
 public:
  void define(Options& options);
  /// Empty for the standard scoring, which depends on the model. English scoring may download its table.
  std::optional<Scoring> open() const;

 private:
  std::string name_ = "standard";
};

}  // namespace asr::app
