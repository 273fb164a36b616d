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
  TrainingConfig config = TrainingConfig::read(write_tone_project(folder));
  Device device = tested_device();
  ContextOptions options{.threads = 2};
  Index batches_until_interrupt = -1;
  std::function<void()> after_step = [] {};

  std::string notes;
  std::vector<EpochMetrics> epochs;
  // These two vectors have one entry for each training step.
  std::vector<double> mean_losses;
  std::vector<std::size_t> slabs;

  std::optional<EpochMetrics> run(const std::string& name = "run") {
    Context ctx(device, options);
    Alone alone;
    return lead(ctx, alone, name);
  }
  std::optional<EpochMetrics> lead(Context& ctx, Communicator& peers, const std::string& name) {
    ctx_ = &ctx;
    notes.clear();
    epochs.clear();
    mean_losses.clear();
    return train(ctx, peers, config, folder / name, *this);
  }
  double best_wer(const std::string& name = "run") {
    return run(name).value_or(EpochMetrics{.dev_wer = 9}).dev_wer;
  }
  std::string error(const std::string& name = "run") {
    return error_of([&] { run(name); });
  }
  std::string weights(const std::string& name) const {
    return load_model(folder / (name + "/last.safetensors")).file.metadata("checksum");
  }

  void note(std::string_view message) override { notes.append(message).append("\n"); }
  void started() override {}
  void stepped(const StepReport& report) override {
    mean_losses.push_back(report.loss);
    slabs.push_back(ctx_->pool_stats().slabs_allocated);
    after_step();
  }
  void validated(const EpochMetrics& metrics, bool /*best*/) override { epochs.push_back(metrics); }
  bool interrupted() override { return batches_until_interrupt-- == 0; }

 private:
  Context* ctx_ = nullptr;
};

}  // namespace asr::test
