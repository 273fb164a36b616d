#pragma once

#include "options/command_line.h"
#include "options/training_overrides.h"
#include "output/output_guard.h"

namespace asr::app {

/// The data, model and vocabulary options, which decide which manifest rows a run can use. `asr train` and
/// `asr check` share them.
class DataOptions {
 public:
  void define(Options& options);
  /// A subcommand binds its own training options here, so that `settings` includes them.
  TrainingOverrides& overrides() { return overrides_; }
  /// Returns the configuration file's settings, overridden by the command line. A flag also clears the file's
  /// alternatives to it; for example, --init clears `arch`.
  TrainingOptions settings() const;
  /// Protects every file that the settings name from being overwritten, except for the audio clips.
  void add_inputs_to(OutputGuard& guard, const TrainingOptions& settings) const;

 private:
  std::string config_;
  TrainingOverrides overrides_;
};

void define_normalize(Options& options, std::optional<Normalize>& choice);

}  // namespace asr::app
