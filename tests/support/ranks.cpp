#include "support/ranks.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "asr/models/stored_model.h"
#include "support/catch.h"
#include "support/machine.h"
#include "support/tones.h"

namespace asr::test {

OneBatchProject::OneBatchProject(const std::string& network) {
  write_tone_corpus(folder, "train", 11);
  write_tone_corpus(folder, "dev", 5);
  folder.write("network.toml", read_file(stored_file(network)));
  config_ = folder.write("config.toml", R"(
    train = "train.csv"
    dev = "dev.csv"
    arch = "network.toml"
    batch_size = 11
    lr = 0.01
    max_skipped_steps = 2
    augment = {frequency_mask_bands = 3, time_mask_frames = 4})");
}

Arguments OneBatchProject::command(const std::string& out, int epochs, const std::string& device) const {
  const std::string tested = tested_device() == Device::cpu() ? "cpu" : "cuda";
  return {"train",
          "--config",
          config_,
          "--out",
          folder / out,
          "--epochs",
          std::to_string(epochs),
          "--precision",
          "f32",
          "--threads",
          "1",
          "--device",
          device.empty() ? tested : device};
}

std::vector<double> OneBatchProject::log_losses(const std::string& out) const {
  std::vector<double> losses;
  std::istringstream lines(read_file(folder / (out + "/metrics.jsonl")));
  for (std::string line; std::getline(lines, line);) {
    for (const char* key : {"train_loss", "dev_loss"})
      losses.push_back(std::log(nlohmann::json::parse(line)[key].get<double>()));
  }
  return losses;
}

std::vector<double> OneBatchProject::reference_log_losses() const {
  REQUIRE(run_asr(command("reference", 20, "cpu")).status == 0);
  const std::vector<double> losses = log_losses("reference");
  REQUIRE(losses.size() == 40);
  REQUIRE(losses[38] < losses[0] - 0.5);
  return losses;
}

std::string OneBatchProject::resume(const std::string& out) const {
  const TensorFile checkpoint(folder / (out + "/checkpoint.safetensors"), checkpoint_format);
  const int step = nlohmann::json::parse(checkpoint.metadata("progress"))["step"];
  const Outcome outcome = run_asr(command(out, step + 1, "cpu"));
  CHECK(outcome.status == 0);
  return outcome.err;
}

#ifdef ASR_MPIRUN
Program launch(const std::vector<Arguments>& ranks, const std::string& transport) {
  const Variable leaks("LSAN_OPTIONS", "detect_leaks=0");  // Open MPI itself leaks memory.
  Arguments words{"--allow-run-as-root",
                  "--oversubscribe",
                  "--bind-to",
                  "none",
                  "--mca",
                  "btl",
                  "self," + transport,
                  "--mca",
                  "pml",
                  "ob1",
                  "--mca",
                  "btl_tcp_if_include",
                  "lo",
                  "--mca",
                  "oob_tcp_if_include",
                  "lo"};
  for (const Arguments& rank : ranks)
    words = words + Arguments{"-n", "1", ASR_PROGRAM} + rank + Arguments{":"};
  words.pop_back();
  return Program(words, {}, -1, ASR_MPIRUN);
}
#endif

}  // namespace asr::test
