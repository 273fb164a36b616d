#pragma once

#include "asr/core/file.h"
#include "asr/models/run_files.h"
#include "asr/train/train.h"

namespace asr {

/// Writes a run's steps.jsonl. Each of the first thousand steps gets a line. Later lines average more and
/// more steps, so that the file of a long run stays small.
class StepLog {
 public:
  explicit StepLog(const std::filesystem::path& run) : path_(run / run_files::steps) {}

  /// The first call also deletes the lines of any steps that a resumed run is about to repeat.
  void add(const StepReport& report);
  void flush();

 private:
  void open(Index first_step);

  std::filesystem::path path_;
  std::optional<File> file_;
  StepReport latest_;
  // Totals since the last line was written.
  Index steps_ = 0;
  double loss_sum_ = 0;
  double seconds_ = 0;
  double audio_seconds_ = 0;
};

}  // namespace asr
