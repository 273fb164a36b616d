#pragma once

#include "asr/core/file.h"
#include "asr/train/trainer.h"

namespace asr::app {

/// A run's steps.jsonl. A line sums up the steps since the one before: each of the first thousand, and then
/// ever more, so that a long run's stays small.
class StepLog {
 public:
  static constexpr std::string_view file_name = "steps.jsonl";

  explicit StepLog(const std::filesystem::path& run) : path_(run / file_name) {}

  /// The first also drops the lines of the steps that a resumed run does again.
  void add(const StepReport& report);
  void flush();

 private:
  void open(Index first_step);

  std::filesystem::path path_;
  std::optional<File> file_;
  StepReport latest_;
  // Since the last line.
  Index steps_ = 0;
  double loss_sum_ = 0;
  double seconds_ = 0;
  double audio_seconds_ = 0;
};

}  // namespace asr::app
