#pragma once

#include "asr/core/stopwatch.h"
#include "asr/train/trainer.h"
#include "step_log.h"
#include "tensorboard.h"

namespace asr::app {

/// A training observer that prints nothing, for every data-parallel rank but the first. Once training starts,
/// SIGINT, SIGTERM, SIGHUP and SIGUSR1 make the run stop cleanly.
class QuietObserver : public TrainingObserver {
 public:
  void note(std::string_view /*message*/) override {}
  void started() override;
  void stepped(const StepReport& /*report*/) override {}
  void validated(const EpochMetrics& /*metrics*/, bool /*best*/) override {}
  bool interrupted() override;
};

/// A training observer that shows progress on standard error: a bar on a terminal, and plain lines elsewhere.
class ProgressDisplay final : public QuietObserver {
 public:
  enum class Style : std::uint8_t { automatic, lines, none };

  /// Also logs the steps in the run directory `run`, and writes TensorBoard events to the folder
  /// `tensorboard` unless that is an empty string.
  ProgressDisplay(Style style, const std::filesystem::path& run, std::string tensorboard);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() override;

  void note(std::string_view message) override;
  DownloadObserver download_progress() override;
  void started() override;
  void stepped(const StepReport& report) override;
  void scored_start(const EpochMetrics& metrics) override;
  void validated(const EpochMetrics& metrics, bool best) override;

 private:
  void erase_bar();

  Style style_;
  StepLog steps_;
  std::string tensorboard_folder_;
  std::optional<TensorBoardLog> tensorboard_;
  bool terminal_;
  bool bar_shown_ = false;
  StepReport latest_;
  Stopwatch since_shown_;
};

}  // namespace asr::app
