#pragma once

// Starts data-parallel training jobs from the command line, as users do.

#include "support/files.h"
#include "support/process.h"

namespace asr::test {

/// Runs `asr train` on a toy corpus that fits in one batch, so that each epoch is one step. Dropout and
/// augmentation are on, and matrix multiplication uses f32.
class OneBatchProject {
 public:
  /// `network` names an architecture file under tests/fixtures.
  explicit OneBatchProject(const std::string& network = "tones-network.toml");

  /// Returns the arguments that train on `device`, or on the device under test if that is empty.
  Arguments command(const std::string& out, int epochs, const std::string& device = {}) const;
  /// Returns the logarithm of every training and dev loss, so that differences between runs are relative.
  std::vector<double> log_losses(const std::string& out) const;
  /// Returns `log_losses` for a 20-step run on the CPU without data parallelism.
  std::vector<double> reference_log_losses() const;
  /// Resumes the run for one more step on the CPU without data parallelism, and returns its standard error.
  std::string resume(const std::string& out) const;

  Scratch folder;

 private:
  std::string config_;
};

#ifdef ASR_MPIRUN
/// Starts mpirun on loopback, with one rank for each of the given asr command lines.
Program launch(const std::vector<Arguments>& ranks, const std::string& transport = "vader");
#endif

}  // namespace asr::test
