#pragma once

#include "asr/train/config.h"
#include "options/command_line.h"
#include "output/output_guard.h"

namespace asr::app {

/// The data, model and vocabulary options, which decide which manifest rows a run can use. `asr train` and
/// `asr check` share them.
class DataOptions {
 public:
  void define(Options& options);
  /// Returns the configuration file's settings, overridden by the command line. A flag also clears the file's
  /// alternatives to it; for example, --init clears `arch`.
  TrainingConfig config() const;
  /// Protects every file that the settings name from being overwritten, except for the audio clips.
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
