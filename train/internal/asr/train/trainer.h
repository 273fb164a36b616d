#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "asr/importers/download.h"
#include "asr/models/stored_model.h"
#include "asr/train/communicator.h"
#include "asr/train/config.h"

namespace asr {

struct SetMetrics {
  std::string name;
  bool watched = false;  ///< And so no part of the dev figures.
  double loss = 0;
  double wer = 0;
};

/// A line of metrics.jsonl. Losses are means per utterance. With no dev set, its figures are NaN.
struct EpochMetrics {
  Index epoch = 0;  ///< From 1; 0 is the model that fine-tuning starts from.
  Index step = 0;
  double train_loss = 0;
  double dev_loss = 0;
  double dev_wer = 0;
  double seconds = 0;            ///< Of training alone.
  std::vector<SetMetrics> sets;  ///< Of each manifest, unless a lone dev set is all.
};

struct StepReport {
  Index epoch = 0;
  Index batch = 0;  ///< Done, of this epoch's `batches`.
  Index batches = 0;
  double loss = 0;  ///< This epoch's mean so far.
  double audio_seconds_per_second = 0;
  double data_wait = 0;  ///< As a share of the time.
  double seconds_left = 0;
  Index step = 0;
  double step_loss = 0;  ///< The mean of this batch.
  double rate = 0;
  double step_seconds = 0;
  double step_audio_seconds = 0;  ///< Of all towers.
  PoolStats memory;               ///< Of this one.
};

/// How a tower talks to whoever started it. Every tower is told the same, but for the timings.
class TrainingObserver {
 public:
  virtual ~TrainingObserver() = default;

  virtual void note(std::string_view message) = 0;
  /// For an initial model that is on the hub.
  virtual DownloadObserver download_progress() { return {}; }
  /// Everything has been checked, and steps begin.
  virtual void started() = 0;
  virtual void stepped(const StepReport& report) = 0;
  /// The dev figures of the model that fine-tuning starts from.
  virtual void scored_start(const EpochMetrics& /*metrics*/) {}
  virtual void validated(const EpochMetrics& metrics, bool best) = 0;
  /// Asked after each batch, of training or validation; true on any tower makes the run save its state
  /// and return.
  virtual bool interrupted() = 0;
};

struct TrainingResult : EpochMetrics {
  std::optional<EpochMetrics> start;  ///< Of the model that fine-tuning started from.
  Index skipped_dev_rows = 0;         ///< Which the dev figures leave out.
};

/// Checks the data, then trains in `directory`, resuming the run there if there is one. Every tower of a job
/// calls this. Returns the best model's metrics, or nothing if the run was interrupted.
std::optional<TrainingResult> train(Context& ctx, Communicator& peers, TrainingConfig config,
                                    const std::filesystem::path& directory, TrainingObserver& observer);

}  // namespace asr
