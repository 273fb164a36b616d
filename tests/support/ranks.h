#pragma once

// Jobs of several towers, started as users start them.

#include "support/files.h"
#include "support/process.h"

namespace asr::test {

/// `asr train` on a toy corpus that is one batch, so that each epoch's loss is one step's. Dropout and
/// augmentation are on, and products are f32.
class OneBatchProject {
 public:
  /// `network` is a file under tests/fixtures.
  explicit OneBatchProject(const std::string& network = "tones-network.toml");

  /// On the device under test, unless `device` is given.
  Arguments command(const std::string& out, int epochs, const std::string& device = {}) const;
  /// The logarithms of every training and dev loss, so that differences are relative.
  std::vector<double> log_losses(const std::string& out) const;
  /// Of 20 steps on one CPU tower.
  std::vector<double> reference_log_losses() const;
  /// The notes of a lone CPU tower that takes the run one step further than its checkpoint.
  std::string resume(const std::string& out) const;

  Scratch folder;

 private:
  std::string config_;
};

#ifdef ASR_MPIRUN
/// mpirun, on loopback, with a rank for each command of asr.
Program launch(const std::vector<Arguments>& ranks, const std::string& transport = "vader");
#endif

}  // namespace asr::test
