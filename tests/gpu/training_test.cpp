// The CPU and the GPU train the same models.

#include <nlohmann/json.hpp>

#include "asr/core/file.h"
#include "asr/data/manifest.h"
#include "support/process.h"
#include "support/project.h"

namespace asr::test {

TEST_CASE("A run started on either device resumes and decodes on the other", "[training]") {
  Project project;
  project.options.precision = Precision::f32;

  project.device = Device::cpu();
  project.run("unbroken");
  const std::vector<double> unbroken = project.mean_losses;

  for (const auto& [first, second] :
       {std::pair{Device::cpu(), Device::cuda()}, {Device::cuda(), Device::cpu()}}) {
    const std::string name = "from-" + to_string(first);
    project.device = first;
    project.batches_until_interrupt = 5;
    REQUIRE_FALSE(project.run(name).has_value());
    project.device = second;
    CHECK(project.best_wer(name) == 0);
    CHECK(project.notes == Mentions{"resuming in epoch 1, at step 5"});
    CHECK(largest_difference(std::span(project.mean_losses).first(10), std::span(unbroken).subspan(5, 10)) <
          1e-3);
    const Arguments decode{"decode", "--model", project.folder / name, "--device", to_string(first), "-"};
    CHECK(run_asr(decode, wav_bytes(speak("ab c"))).out == "ab c\n");
  }
}

TEST_CASE("On AN4, ds2-small follows the CPU's losses for ten steps, with dropout",
          "[shared][slow-when-sanitized]") {
  const Scratch folder;
  std::string rows = "wav_filename,transcript\n";
  int count = 0;
  for (const Utterance& utterance : read_manifest(shared("an4/train.csv")).utterances) {
    if (utterance.text.size() < 8 && count++ < 3) rows += utterance.audio + "," + utterance.text + "\n";
  }
  const std::string corpus = folder.write("few.csv", rows);

  // One batch is the whole corpus, so each epoch's loss is one step's.
  const auto losses_on = [&](const std::string& device) {
    const Outcome outcome =
        run_asr({"train", "--train", corpus, "--dev", corpus, "--batch-size", "3", "--epochs", "10",
                 "--precision", "f32", "--device", device, "--out", folder / device});
    REQUIRE(outcome.err == Mentions{"simulated: device: " + device, "epoch 10 "});
    std::vector<double> losses;
    std::istringstream lines(read_file(folder / (device + "/metrics.jsonl")));
    for (std::string line; std::getline(lines, line);)
      losses.push_back(std::log(nlohmann::json::parse(line)["train_loss"].get<double>()));
    return losses;
  };
  const std::vector<double> on_cpu = losses_on("cpu");
  REQUIRE(on_cpu.size() == 10);
  CHECK(on_cpu.back() < on_cpu.front() - 0.1);
  CHECK(largest_difference(losses_on("cuda"), on_cpu) < 1e-3);  // of logarithms, so relative
}

}  // namespace asr::test
