#pragma once

#include "logs/step_log.h"
#include "logs/tensorboard.h"

namespace asr {

/// Writes the step log and the TensorBoard logs, and passes every report on to the user's observer.
class LoggingObserver final : public TrainingObserver {
 public:
  /// An empty `tensorboard_folder` disables TensorBoard.
  LoggingObserver(TrainingObserver& user, const std::filesystem::path& run_directory,
                  std::filesystem::path tensorboard_folder)
      : user_(user), steps_(run_directory), tensorboard_folder_(std::move(tensorboard_folder)) {}

  void note(std::string_view message) override { user_.note(message); }
  DownloadObserver download_progress() override { return user_.download_progress(); }
  void preparing() override { user_.preparing(); }
  void scored_start(const EpochMetrics& metrics) override { user_.scored_start(metrics); }

  void started() override {
    if (!tensorboard_folder_.empty()) tensorboard_.emplace(tensorboard_folder_);
    user_.started();
  }

  void stepped(const StepReport& report) override {
    steps_.add(report);
    if (tensorboard_) tensorboard_->add(report);
    user_.stepped(report);
  }

  void validated(const EpochMetrics& metrics, bool best) override {
    steps_.flush();
    if (tensorboard_) tensorboard_->add(metrics);
    user_.validated(metrics, best);
  }

 private:
  TrainingObserver& user_;
  StepLog steps_;
  std::filesystem::path tensorboard_folder_;
  std::optional<TensorBoardLog> tensorboard_;
};

}  // namespace asr
