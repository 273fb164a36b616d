// Checks that training on the GPU gives the same models as on the CPU.

#include <nlohmann/json.hpp>

#include "asr/core/file.h"
#include "asr/core/tape.h"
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

namespace {

// The logarithm of each epoch's loss, on three short AN4 utterances. One batch is the whole corpus, so an
// epoch is one step.
std::vector<double> an4_log_losses(const std::string& arch, int epochs, const std::string& device,
                                   const std::string& precision) {
  const Scratch folder;
  std::string rows = "wav_filename,transcript\n";
  int count = 0;
  for (const Utterance& utterance : read_manifest(shared("an4/train.csv")).utterances) {
    if (utterance.text.size() < 8 && count++ < 3) rows += utterance.audio + "," + utterance.text + "\n";
  }
  const std::string corpus = folder.write("few.csv", rows);
  const Outcome outcome = run_asr({"train", "--arch", arch, "--train", corpus, "--dev", corpus,
                                   "--batch-size", "3", "--epochs", std::to_string(epochs), "--precision",
                                   precision, "--device", device, "--out", folder / "run"});
  REQUIRE(outcome.err == Mentions{"simulated: device: " + device, precision + " matmul"});
  std::vector<double> losses;
  std::istringstream lines(read_file(folder / "run/metrics.jsonl"));
  for (std::string line; std::getline(lines, line);)
    losses.push_back(std::log(nlohmann::json::parse(line)["train_loss"].get<double>()));
  REQUIRE(std::ssize(losses) == epochs);
  CHECK(losses.back() < losses.front() - 0.1);
  return losses;
}

// A small Conformer on the toy corpus, in bf16.
void use_conformer(Project& project) {
  project.options.precision = Precision::bf16;
  project.config.arch = project.folder.write("conformer.toml", R"(features = {bands = 16}
    layer = [{type = "conv1d", channels = 16, kernel = 3, stride = 4, activation = "relu"},
             {type = "conformer", heads = 1, feed_forward = 16, kernel = 3, dropout = 0.1, attention_dropout = 0.1},
             {type = "lstm", hidden = 8}])");
  write_tone_corpus(project.folder, "train", 4);
  write_tone_corpus(project.folder, "dev", 2);
  project.config.batch_size = 2;
  project.config.epochs = 2;
}

}  // namespace

TEST_CASE("On AN4, ds2-small follows the CPU's losses for ten steps, with dropout",
          "[shared][slow-when-sanitized]") {
  CHECK(largest_difference(an4_log_losses("ds2-small", 10, "cuda", "f32"),
                           an4_log_losses("ds2-small", 10, "cpu", "f32")) < 1e-3);
}

TEST_CASE("On AN4, conformer-small in bf16 follows the CPU's f32 losses within 2% for three epochs",
          "[shared][slow-when-sanitized]") {
  CHECK(largest_difference(an4_log_losses("conformer-small", 3, "cuda", "bf16"),
                           an4_log_losses("conformer-small", 3, "cpu", "f32")) < std::log(1.02));
}

// A stale bf16 copy of the weights, or a stale packed copy for cuDNN, would change the first step after the
// restore.
TEST_CASE("A run in bf16 resumes bit for bit", "[training]") {
  Project project;
  use_conformer(project);
  project.run("unbroken");
  project.batches_until_interrupt = 1;
  REQUIRE_FALSE(project.run("resumed").has_value());
  project.run("resumed");
  CHECK(project.notes == Mentions{"resuming in epoch 1, at step 1"});
  CHECK(project.weights("resumed") == project.weights("unbroken"));
}

TEST_CASE("A save that fails in the background fails the run, and no later file is written", "[training]") {
  Project project;
  use_conformer(project);
  project.after_step = [&] {
    std::filesystem::create_directories(project.folder / "run/best.safetensors/in-the-way");
  };
  CHECK(project.error() == Mentions{"best.safetensors"});
  CHECK_FALSE(std::filesystem::exists(project.folder / "run/last.safetensors"));
}

TEST_CASE("Cached bf16 and packed weights are refreshed after an optimiser step or any other change",
          "[training]") {
  Context ctx(Device::cuda(), strict(Precision::bf16));
  const auto make = [&](bool keeps) {
    auto model = std::make_unique<Model>(
        ctx,
        ModelDescription{
            Architecture::parse(
                R"(layer = [{type = "linear", outputs = 8}, {type = "transformer", heads = 2, feed_forward = 8},
                                                     {type = "lstm", hidden = 8}])",
                "network"),
            {},
            Alphabet(U"ab")},
        1);
    model->parameters().freeze("layers.0.weight");
    if (keeps) model->keep_prepared_weights(ctx, WeightAccess::Users::one_context);
    if (keeps) WeightAccess::keep_bf16_copy(model->parameters());
    return model;
  };
  std::vector<std::vector<float>> logits;
  for (const bool keeps : {false, true}) {
    const std::unique_ptr<Model> model = make(keeps);
    Optimizer optimizer(ctx, model->parameters());
    const std::vector<std::vector<float>> features{model->front_end()(speak("a"))};
    for (int step = 0; step < 3; ++step) {
      Tape tape(ctx);
      const Sequence scores = model->head().project(ctx, model->encode(ctx, features));
      logits.push_back(scores.values.to_host(ctx));
      tape.backward(scores.values);
      optimizer.step(0.1);
      CHECK(WeightAccess::bf16_copy_is_current(model->parameters()));
      if (step != 1) continue;
      for (const auto& [name, value] : model->parameters()) {
        if (name == "layers.0.weight" || name == "layers.1.feed_forward.outer.weight") value.zero(ctx);
      }
      CHECK(WeightAccess::bf16_copy_is_current(model->parameters()) == !keeps);
      WeightAccess::after_other_change(model->parameters());
    }
  }
  CHECK(logits[0] != logits[1]);
  for (int step = 0; step < 3; ++step) CHECK(logits[step] == logits[3 + step]);
}

}  // namespace asr::test
