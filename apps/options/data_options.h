#pragma once

#include "asr/train/config.h"
#include "options/command_line.h"
#include "output/output_guard.h"

namespace asr::app {

/// The options that decide which rows a run can use, which `train` and `check` share.
class DataOptions {
 public:
  void define(Options& options);
  /// The settings file's, with the command line's over them. Either of two alternatives replaces both.
  TrainingConfig config() const;
  /// Every file that the settings name, but for the clips.
  void add_inputs_to(OutputGuard& guard, const TrainingConfig& config) const;

 private:
  std::string config_;
  std::vector<std::string> train_;
  std::vector<std::string> dev_;
  std::vector<std::string> test_;
  std::string arch_;
  std::string init_;
  std::string init_alphabet_;
  std::string into_;
  std::string alphabet_;
  std::string piece_model_;
  std::optional<Index> pieces_;
  bool bytes_ = false;
  std::optional<Normalize> normalize_;
  std::optional<double> max_seconds_;
  std::optional<double> max_skipped_share_;
};

void define_normalize(Options& options, std::optional<Normalize>& choice);

}  // namespace asr::app
