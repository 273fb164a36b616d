#include <algorithm>

#include "asr/core/precision.h"
#include "asr/train/train.h"
#include "background.h"
#include "output/run_guard.h"

namespace asr::python {
namespace {

nb::tuple to_tuple(const EpochMetrics& metrics) {
  return nb::make_tuple(metrics.epoch, metrics.step, metrics.train_loss, metrics.dev_loss, metrics.dev_wer,
                        metrics.seconds);
}

// Passes a run's progress to the methods of a Python object.
class PythonObserver final : public TrainingObserver {
 public:
  PythonObserver(Background& background, nb::handle listener)
      : background_(background), listener_(listener) {}

  void note(std::string_view message) override {
    background_.call([&] { listener_.attr("note")(to_str(message)); });
    if (!has_started_) preparing();
  }
  DownloadObserver download_progress() override { return background_.downloads(); }
  void preparing() override { background_.throw_if_stopped(); }
  void started() override { has_started_ = true; }
  void stepped(const StepReport& report) override {
    background_.call([&] {
      listener_.attr("stepped")(nb::make_tuple(report.epoch, report.step, report.batch, report.batches,
                                               report.step_loss, report.learning_rate, report.seconds_left));
    });
  }
  void scored_start(const EpochMetrics& metrics) override { validated(metrics, true); }
  void validated(const EpochMetrics& metrics, bool /*best*/) override {
    background_.call([&] { listener_.attr("validated")(to_tuple(metrics)); });
  }

 private:
  Background& background_;
  nb::handle listener_;
  bool has_started_ = false;
};

nb::tuple train_model(const std::filesystem::path& out, const std::string& settings,
                      const std::vector<std::string>& devices, int threads, const std::string& precision,
                      bool force, nb::handle listener) {
  // The "file" is in the working directory, so relative paths mean what they do elsewhere in Python.
  const TrainingOptions options = TrainingOptions::parse(settings, "asr.train");
  JobOptions job{.context = {.threads = threads, .precision = parse_precision(precision)}};
  std::ranges::transform(devices, std::back_inserter(job.devices), named_device);
  app::OutputGuard guard(force);
  for (const auto* manifests : {&options.train, &options.dev, &options.test, &options.watch}) {
    for (const std::string& manifest : *manifests) guard.add_input(manifest);
  }
  guard.add_input(options.init);
  app::check_run_directory(out, guard);

  Background background;
  PythonObserver observer(background, listener);
  TrainingResult result;
  background.run([&] { result = train(options, out, observer, job, background.stop()); });
  return nb::make_tuple(result.model, to_tuple(result.best),
                        result.start ? nb::object(to_tuple(*result.start)) : nb::none());
}

}  // namespace

void bind_training(nb::module_& module) { module.def("train", train_model); }

}  // namespace asr::python
