#pragma once

#include "asr/core/stopwatch.h"
#include "asr/train/trainer.h"

namespace asr::app {

/// For a tower that shows nothing. Once steps begin, SIGINT, SIGTERM and SIGUSR1 ask the run to stop.
class QuietObserver : public TrainingObserver {
 public:
  void note(std::string_view /*message*/) override {}
  void started() override;
  void stepped(const StepReport& /*report*/) override {}
  void validated(const EpochMetrics& /*metrics*/, bool /*best*/) override {}
  bool interrupted() override;

  /// Lets those signals end the process again.
  static void release_signals();
};

/// Also shows the run on standard error: a bar on a terminal, and plain lines elsewhere.
class ProgressDisplay final : public QuietObserver {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() override;

  void note(std::string_view message) override;
  void started() override;
  void stepped(const StepReport& report) override;
  void validated(const EpochMetrics& metrics, bool best) override;

 private:
  void erase_bar();

  bool terminal_;
  bool bar_shown_ = false;
  StepReport latest_;
  Stopwatch since_shown_;
};

}  // namespace asr::app
