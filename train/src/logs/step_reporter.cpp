#include "logs/step_reporter.h"

#include <limits>

namespace asr {

void StepReporter::start_epoch(Index batches) {
  batches_ = batches;
  seconds_ = waiting_seconds_ = audio_seconds_ = 0;
}

StepReport StepReporter::report(const Step& step, const Progress& progress, const PoolStats& memory) {
  double step_audio_seconds = 0;
  for (const Example& example : step.batch)
    step_audio_seconds += static_cast<double>(example.samples) / sample_rate_;
  ++steps_run_;
  seconds_ += step.seconds;
  waiting_seconds_ += step.waiting_seconds;
  audio_seconds_ += step_audio_seconds;
  return {
      .epoch = progress.epoch + 1,
      .batch = progress.batch,
      .batches = batches_,
      .loss = mean_over(progress.loss_sum, progress.utterances),
      .audio_seconds_per_second = audio_seconds_ / seconds_,
      .data_wait = waiting_seconds_ / seconds_,
      .seconds_left = mean_over(running_.seconds(), steps_run_) * static_cast<double>(steps_left(progress)),
      .step = progress.step,
      .step_loss = step.loss,
      .learning_rate = step.learning_rate,
      .step_seconds = step.seconds,
      .step_audio_seconds = step_audio_seconds,
      .memory = memory};
}

Index StepReporter::steps_left(const Progress& progress) const {
  const Index until_max_steps =
      options_.max_steps.value_or(std::numeric_limits<Index>::max()) - progress.step;
  if (!options_.epochs) return until_max_steps;
  return std::min(until_max_steps, ((*options_.epochs - progress.epoch) * batches_) - progress.batch);
}

}  // namespace asr
