#pragma once

#include "asr/core/stopwatch.h"
#include "asr/importers/download.h"
#include "asr/train/train.h"

namespace asr::app {

/// A training observer that shows progress on standard error: a bar on a terminal, and plain lines elsewhere.
class ProgressDisplay : public TrainingObserver {
 public:
  enum class Style : std::uint8_t { automatic, lines, none };

  explicit ProgressDisplay(Style style);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() override;

  void note(std::string_view message) override;
  DownloadObserver download_progress() override;
  void started() override;
  void stepped(const StepReport& report) override;
  void scored_start(const EpochMetrics& metrics) override;
  void validated(const EpochMetrics& metrics, bool best) override;
  void aborting(const Error& error) override;

  void erase_bar();

 private:
  Style style_;
  bool terminal_;
  bool bar_shown_ = false;
  StepReport latest_;
  Stopwatch since_shown_;
};

}  // namespace asr::app
