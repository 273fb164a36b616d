// Trains through the installed header, as a program that embeds the library does.

#include "asr/train/train.h"
#include "support/catch.h"
#include "support/files.h"
#include "support/tones.h"

namespace asr::test {
namespace {

// Asks the run to stop after its third step.
struct StopAfterThreeSteps final : TrainingObserver {
  void stepped(const StepReport& report) override {
    steps.push_back(report.step);
    if (report.step == 3) stop.request_stop();
  }

  std::stop_source stop;
  std::vector<Index> steps;
};

}  // namespace

TEST_CASE("The public entry point trains, stops on request, and resumes on two replicas", "[trainer]") {
  const Scratch folder;
  TrainingOptions options = TrainingOptions::read(write_tone_project(folder));
  options.epochs = 1;
  JobOptions job{.devices = {Device::cpu()}, .context = {.threads = 2}};

  StopAfterThreeSteps observer;
  CHECK(train(options, folder / "run", observer, job, observer.stop.get_token()).interrupted);
  CHECK(observer.steps == std::vector<Index>{1, 2, 3});

  job.towers = 2;
  const TrainingResult result = train(options, folder / "run", observer, job);
  CHECK(observer.steps == std::vector<Index>{1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
  CHECK_FALSE(result.interrupted);
  CHECK(result.best.step == 10);
  CHECK(result.model == folder / "run/best.safetensors");
  for (const char* name : {"best.safetensors", "metrics.jsonl", "steps.jsonl", "tensorboard/train"})
    CHECK(std::filesystem::exists(result.model.parent_path() / name));
}

TEST_CASE("The public entry point rejects invalid options before it writes anything", "[trainer]") {
  const Scratch folder;
  const auto error_with = [&](TrainingOptions options) {
    options.train = options.dev = {folder / "train.csv"};
    TrainingObserver silent;
    return error_of([&] { train(options, folder / "run", silent); });
  };
  CHECK(error_with({.epochs = 0}) == Mentions{"epochs cannot be 0"});
  CHECK(error_with({.micro_batches = -1}) == Mentions{"micro_batches is -1"});
  CHECK(error_with({.augment = {.speeds = {}}}) == Mentions{"speeds is empty"});
  CHECK(error_with({.batch_size = 2, .batch_seconds = 9}) == Mentions{"not both"});
  CHECK_FALSE(std::filesystem::exists(folder / "run"));
}

}  // namespace asr::test
