#pragma once

#include <functional>

#include "asr/importers/load_model.h"
#include "asr/models/model.h"
#include "asr/train/trainer.h"
#include "support/catch.h"
#include "support/machine.h"
#include "support/tones.h"

namespace asr::test {

/// Trains in this process on the toy tone corpus, and records what each run reports.
class Project final : public TrainingObserver {
 public:
  Scratch folder;
  TrainingOptions config = TrainingOptions::read(write_tone_project(folder));
  Device device = tested_device();
  ContextOptions options{.threads = 2};
  Index batches_until_interrupt = -1;
  std::function<void()> after_step = [] {};

  std::string notes;
  std::string error_setting;
  std::vector<EpochMetrics> epochs;
  // These two vectors have one entry for each training step.
  std::vector<double> mean_losses;
  std::vector<std::size_t> slabs;

  /// Trains in the subfolder `name`. Returns the best model's metrics, or nullopt if the run was interrupted.
  std::optional<EpochMetrics> run(const std::string& name = "run") {
    Context ctx(device, options);
    SingleProcess peers;
    return lead(ctx, peers, name);
  }
  /// Like `run`, as rank 0 of a job whose context and communicator the test supplies.
  std::optional<EpochMetrics> lead(Context& ctx, Communicator& peers, const std::string& name) {
    ctx_ = &ctx;
    notes.clear();
    epochs.clear();
    mean_losses.clear();
    const auto should_stop = [this] { return batches_until_interrupt-- == 0; };
    const TrainingResult result = train_replica(ctx, peers, config, folder / name, *this, should_stop);
    return result.interrupted ? std::nullopt : std::optional(result.best);
  }
  double best_wer(const std::string& name = "run") {
    return run(name).value_or(EpochMetrics{.dev_wer = 9}).dev_wer;
  }
  /// Trains, and returns the error's text or "no error". `error_setting` then holds the option it is about.
  std::string error(const std::string& name = "run") {
    return error_of([&] {
      try {
        run(name);
      } catch (const Error& thrown) {
        error_setting = thrown.setting();
        throw;
      }
    });
  }
  /// Returns the checksum of the last model in the subfolder `name`.
  std::string weights(const std::string& name) const {
    return load_model(folder / (name + "/last.safetensors")).file.metadata("checksum");
  }

  void note(std::string_view message) override { notes.append(message).append("\n"); }
  void stepped(const StepReport& report) override {
    mean_losses.push_back(report.loss);
    slabs.push_back(ctx_->pool_stats().slabs_allocated);
    after_step();
  }
  void validated(const EpochMetrics& metrics, bool /*best*/) override { epochs.push_back(metrics); }

 private:
  Context* ctx_ = nullptr;
};

}  // namespace asr::test
