#pragma once

#include "asr/core/stopwatch.h"
#include "asr/train/trainer.h"

namespace asr::app {

/// Shows a run on standard error: a bar on a terminal, and plain lines elsewhere. Once steps begin, SIGINT
/// and SIGTERM ask the run to stop.
class ProgressDisplay final : public TrainingObserver {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() override;

  void note(std::string_view message) override;
  void started() override;
  void stepped(const StepReport& report) override;
  void validated(const EpochMetrics& metrics, bool best) override;
  bool interrupted() override;

 private:
  void erase_bar();

  bool terminal_;
  bool bar_shown_ = false;
  StepReport latest_;
  Stopwatch since_shown_;
};

}  // namespace asr::app
