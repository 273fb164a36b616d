// Training runs with LoRA, from the tiny pretrained models.

#include "asr/models/lora.h"
#include "support/edited_model.h"
#include "support/process.h"
#include "support/project.h"
#include "support/weights.h"

namespace asr::test::lora_run {
namespace {

constexpr std::array bases{"parakeet/tdt", "whisper", "wav2vec2/group"};

void adapt(Project& project, const std::string& base) {
  write_tone_corpus(project.folder, "train", 6);
  project.options.precision = Precision::f32;
  project.config.arch.clear();
  project.config.init = base;
  project.config.lora = 2;
  project.config.epochs = 2;
  project.config.batch_size = 2;
  project.config.limit_dev = 1;
  project.config.augment.speeds = {1};
  project.config.best_by = TrainingOptions::BestBy::last;
}

std::vector<float> floats_of(const Tensor& tensor) {
  return {tensor.data(), tensor.data() + tensor.elements()};
}

// Returns the number of adapters.
int check_merged(const StoredModel& merged, const StoredModel& base, const TensorFile& adapters,
                 double scale) {
  int count = 0;
  for (const auto& [name, tensor] : base.file.tensors()) {
    std::vector<float> wanted = values_of(base, name);
    const Tensor up = adapters.find(name + ".lora_up");
    const Tensor down = adapters.find(name + ".lora_down");
    for (Index i = 0; up.defined() && i < std::ssize(wanted); ++i) {
      for (Index k = 0; k < down.dim(0); ++k) {
        wanted[i] += static_cast<float>(scale * up.data()[(i / down.dim(1) * up.dim(1)) + k] *
                                        down.data()[(k * down.dim(1)) + (i % down.dim(1))]);
      }
    }
    CAPTURE(name);
    CHECK(largest_difference(values_of(merged, name), wanted) < 1e-6);
    count += up.defined() && largest_difference(wanted, values_of(base, name)) > 1e-4 ? 1 : 0;
  }
  return count;
}

}  // namespace

TEST_CASE("A LoRA run stores only adapters, and ends with the scaled adapters merged into the model",
          "[lora][slow-when-both]") {
  Project project;
  adapt(project, stored_file("parakeet/tdt"));
  project.config.lora_scale = 0.5;
  project.run();
  const double dev_loss = project.epochs.at(1).dev_loss;
  const TensorFile checkpoint(project.folder / "run/checkpoint.safetensors", lora_format);
  for (const auto& [name, tensor] : checkpoint.tensors()) CHECK(name == Mentions{".lora_"});
  const std::string merged = project.folder / "run/last.safetensors";
  CHECK(check_merged(load_model(merged), load_model(project.config.init), checkpoint, 0.5) == 10);

  // Validation scored the model as it is merged.
  project.config.init = merged;
  project.config.max_steps = 1;
  project.run("again");
  const auto start = nlohmann::json::parse(read_file(project.folder / "again/start.json"));
  CHECK(std::abs(start["dev_loss"].get<double>() - dev_loss) < 1e-4 * dev_loss);
}

TEST_CASE("An interrupted LoRA run resumes to the same bits", "[lora][slow-when-both]") {
  for (const char* base : bases) {
    // The waveform's thousands of frames are slow on the simulated GPU.
    if (tested_device() != Device::cpu() && base == bases[2]) continue;
    CAPTURE(base);
    Project project;
    adapt(project, stored_file(base));
    project.options.precision = Precision::bf16;
    project.run("whole");
    project.batches_until_interrupt = 3;
    REQUIRE_FALSE(project.run("broken"));
    REQUIRE(project.run("broken"));
    CHECK(project.notes == Mentions{"resuming"});
    CHECK(project.weights("broken") == project.weights("whole"));
  }
}

TEST_CASE("Adapters are refused once their base model has changed", "[lora][slow-when-both]") {
  const EditedModel base(stored_file("parakeet/tdt"));
  Project project;
  adapt(project, base.path());
  project.batches_until_interrupt = 2;
  REQUIRE_FALSE(project.run());
  CHECK(load_model(project.folder / "run").file.find("output.weight").defined());
  std::filesystem::rename(base.path("gradients.safetensors"), base.path("model.safetensors"));
  CHECK(error_of([&] { load_model(project.folder / "run"); }) == Mentions{"trained on other weights"});
  CHECK(project.error() == Mentions{"starting model have changed"});
  std::filesystem::remove_all(base.path());
  CHECK(error_of([&] { load_model(project.folder / "run"); }) == Mentions{"only adapters", "is missing"});
}

TEST_CASE("A LoRA run merges into the head of a .nemo file that it was given", "[lora][slow-when-both]") {
  Project project;
  std::filesystem::copy(stored_file("nemo/hybrid.nemo"), project.folder / "blob");
  std::filesystem::create_symlink("blob", project.folder / "hybrid.nemo");
  adapt(project, project.folder / "hybrid.nemo:ctc");
  project.config.max_steps = 1;
  project.run();
  CHECK(load_model(project.folder / "run/last.safetensors").description.architecture.head->family() == "ctc");
}

TEST_CASE("Two replicas train the adapters that one does", "[lora][slow-when-both]") {
  const auto devices = provide_devices();
  const Scratch folder;
  const std::string corpus = write_tone_corpus(folder, "train", 4);
  for (const char* base : {bases[0], bases[1]}) {
    std::vector<std::vector<float>> trained;
    for (const std::string towers : {"1", "2"}) {
      const std::string run = folder / (base + towers);
      const Outcome outcome = run_asr({"train", "--init", stored_file(base), "--train", corpus, "--epochs",
                                       "2", "--device", tested_device() == Device::cpu() ? "cpu" : "cuda",
                                       "--precision", "f32", "--towers", towers, "--out", run});
      REQUIRE(outcome.err == Mentions{"LoRA of rank 16", "epoch 2 "});
      const TensorFile adapters(run + "/last-lora.safetensors", lora_format);
      trained.push_back(floats_of(adapters.tensors().rbegin()->second));
    }
    CHECK(largest_difference(trained[0], std::vector<float>(trained[0].size())) > 1e-4);
    CHECK(largest_difference(trained[0], trained[1]) < 2e-5);
  }
}

TEST_CASE("A LoRA file of format version 1 merges into its base", "[lora]") {
  const TensorFile adapters(stored_file("lora-v1.safetensors"), lora_format);
  const std::string base = stored_file("parakeet/tdt");
  CHECK(check_merged(merge_lora(load_model(base), adapters), load_model(base), adapters, 0.5) == 10);
}

}  // namespace asr::test::lora_run
