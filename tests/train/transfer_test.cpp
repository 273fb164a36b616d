// Fine-tuning, layer freezing, learning rate plateaus and watched validation sets.

#include <algorithm>
#include <set>

#include "asr/core/file.h"
#include "asr/core/tape.h"
#include "asr/importers/load_model.h"
#include "asr/models/layers/lstm.h"
#include "asr/models/recognizer.h"
#include "support/process.h"
#include "support/project.h"
#include "support/weights.h"

namespace asr::test {
namespace {

using Strings = std::vector<std::string>;

void start_from(Project& project, const std::string& file) {
  project.config.arch.clear();
  project.config.init = stored_file(file);
  project.config.max_steps = 2;
}

// Returns the largest change in each of the initial model's tensors during the run.
std::map<std::string, double> movements(const Project& project, const std::string& run) {
  const StoredModel before = load_model(project.config.init);
  const StoredModel after = load_model(project.folder / (run + "/last.safetensors"));
  Context host;
  const Model model(host, before);
  std::map<std::string, double> moved;
  for (const auto& [name, value] : model.parameters())
    moved[name] = largest_difference(values_of(before, name), values_of(after, name));
  return moved;
}

}  // namespace

TEST_CASE("Frozen weights do not change, and freezing does not change the other weights' gradients",
          "[transfer]") {
  for (const char* file : {"model-v1.safetensors", "transducer-v1.safetensors"}) {
    Project project;
    start_from(project, file);
    project.options.precision = Precision::f32;
    project.config.max_steps = 1;
    project.config.optimizer = {.kind = OptimizerOptions::Kind::sgd, .weight_decay = 0.1, .clip = 0};
    project.run("free");
    const std::map<std::string, double> free = movements(project, "free");
    std::vector<Strings> choices{
        {"layers.0"}, {"layers.1-9", "output"}, {"layers.1.recurrent", "output.bias"}};
    if (free.contains("joint.bias")) choices = {{"layers", "output"}, {"predictor", "joint"}};
    for (const Strings& patterns : choices) {
      project.config.freeze = patterns;
      project.run(patterns[0]);
      for (const auto& [name, moved] : movements(project, patterns[0])) {
        CAPTURE(file, patterns, name, moved, free.at(name));
        const bool frozen = std::ranges::any_of(patterns, [&, &own = name](const std::string& pattern) {
          return pattern == "layers.1-9" ? own.starts_with("layers.") && own[7] != '0'
                                         : own.starts_with(pattern);
        });
        CHECK((frozen ? moved == 0 : moved > 0 && std::abs(moved - free.at(name)) < 1e-6));
      }
    }
  }
}

TEST_CASE("A run with frozen layers resumes to the weights of an uninterrupted run", "[transfer]") {
  Project project;
  start_from(project, "model-v1.safetensors");
  project.config.freeze = {"layers.0"};
  project.config.add_effect("tempo[factor=0.8:1.2~0.1]");
  project.config.add_effect("reverb[p=0.5]");
  project.config.max_steps = 4;
  project.run("whole");
  project.batches_until_interrupt = 2;
  CHECK(!project.run("broken"));
  project.run("broken");
  CHECK(project.weights("broken") == project.weights("whole"));
  project.config.augment.effects.clear();
  project.run("plain");
  CHECK(project.weights("plain") != project.weights("whole"));
}

TEST_CASE("A new alphabet keeps the rows of the characters that remain, and a reset layer keeps nothing",
          "[transfer]") {
  for (const char* file : {"model-v1.safetensors", "transducer-v1.safetensors"}) {
    Project project;
    start_from(project, file);
    project.config.alphabet = project.folder.write("alphabet.txt", "x\nc\n \nb\na\n");
    const bool ctc = load_model(project.config.init).description.architecture.head->family() == "ctc";
    const std::string kept = ctc ? "layers.0.weight" : "layers.1.weight";
    const std::string drawn = ctc ? "layers.1.input" : "predictor.0.input";
    project.config.reset = {drawn};
    project.config.lr = 1e-12;
    project.run();
    const StoredModel before = load_model(project.config.init);
    const StoredModel after = load_model(project.folder / "run");
    const std::vector<float> known = values_of(before, "output.bias");
    const std::vector<float> biases = values_of(after, "output.bias");
    const Strings& spellings = before.description.vocabulary.spellings();
    CHECK(biases.at(1) == known.at(std::ranges::find(spellings, "c") - spellings.begin()));
    CHECK(biases.at(5) == known.back());
    CHECK(largest_difference(values_of(before, kept), values_of(after, kept)) < 1e-9);
    CHECK(largest_difference(values_of(before, drawn), values_of(after, drawn)) > 0.1);
  }
}

TEST_CASE("Layers that cannot be frozen, reset or loaded are named before the first step", "[transfer]") {
  Project project;
  project.config.freeze = {"layers.0"};
  CHECK(project.error() == Mentions{"only to fine-tuning"});
  CHECK(project.error_setting == "init");
  start_from(project, "model-v1.safetensors");
  project.config.freeze = {"layer"};
  CHECK(project.error() == Mentions{"cannot freeze layer:", "layers.0, layers.1, output"});
  CHECK(project.error_setting == "freeze");
  project.config.freeze = {"layers", "output"};
  CHECK(project.error() == Mentions{"nothing to train"});
  project.config.freeze.clear();
  Architecture wider = load_model(project.config.init).description.architecture;
  LstmConfig& lstm = *edit_layer<LstmConfig>(wider.layers[1]);
  lstm.hidden += 4;
  lstm.epilogue.residual = false;
  project.config.into = project.folder.write("wider.toml", wider.to_toml());
  CHECK(project.error() == Mentions{"model-v1.safetensors", "tensor layers.1.input", "reset layers.1"});
  CHECK(project.error_setting == "reset");
  project.config.reset = {"layers.1", "output"};
  CHECK(project.error() == "no error");
}

TEST_CASE("A plateau restores the best epoch and lowers the learning rate, and old checkpoints are deleted",
          "[transfer]") {
  Project project;
  start_from(project, "model-v1.safetensors");
  TrainingOptions& config = project.config;
  config.max_steps.reset();
  config.limit_train = 5;
  config.lr = 0.01;
  config.warmup = 0;
  config.decay = TrainingOptions::Decay::none;
  config.best_by = TrainingOptions::BestBy::loss;
  config.min_gain = 1e9;
  config.plateau_epochs = 2;
  config.plateau_factor = 0.5;
  config.keep_checkpoints = 2;
  config.epochs = 3;
  project.run();
  CHECK(project.notes == Mentions{"train: 5 utterances", "no gain on dev since epoch 1", "rate of 0.005"});
  CHECK(project.weights("run") == load_model(project.folder / "run").file.metadata("checksum"));
  CHECK(load_model(project.folder / "run/checkpoint-best.safetensors").number("learning_rate") == 0.005);

  config.epochs = 20;
  config.patience = 6;
  const EpochMetrics best = project.run().value_or(EpochMetrics());
  CHECK(project.epochs.back().epoch == 7);
  for (const EpochMetrics& epoch : project.epochs) CHECK(best.dev_loss <= epoch.dev_loss);
  CHECK(load_model(project.folder / "run/checkpoint.safetensors").number("learning_rate") == 0.0025);
  std::set<std::string> kept;
  for (const std::string& file : files_under(project.folder / "run", [](const auto&) { return true; })) {
    if (const std::size_t at = file.find("checkpoint-"); at != std::string::npos)
      kept.insert(file.substr(at + 11));
  }
  CHECK(kept == std::set<std::string>{"6.safetensors", "7.safetensors", "best.safetensors"});
}

TEST_CASE("A watched set is scored separately, and does not affect the dev scores", "[transfer]") {
  Project project;
  start_from(project, "model-v1.safetensors");
  project.run("alone");
  const double alone = project.epochs.at(0).dev_loss;
  project.config.watch = {write_tone_corpus(project.folder, "other", 3, "a")};
  project.run("watching");
  const EpochMetrics& metrics = project.epochs.at(0);
  CHECK(metrics.dev_loss == alone);
  REQUIRE(metrics.sets.size() == 2);
  CHECK(metrics.sets[0].loss == alone);
  CHECK((metrics.sets[1].watched && metrics.sets[1].loss > 0 && metrics.sets[1].loss != alone));
}

TEST_CASE("Cached packed weights follow the updates of an LSTM whose input weight is frozen", "[transfer]") {
  Context ctx(tested_device(), strict());
  std::vector<std::vector<float>> outputs;
  for (const bool keeps : {false, true}) {
    Parameters parameters(ctx);
    const Lstm layer(parameters, "lstm", 2, {3});
    parameters.freeze("lstm.input");
    WeightAccess::keep_prepared(parameters, WeightAccess::Users::one_context,
                                [=](const std::string&) { return keeps; });
    Optimizer optimizer(ctx, parameters);
    const Sequence x = Sequence::from_host(ctx, std::vector<std::vector<float>>{{1, 2, 3, 4, 5, 6}}, 2);
    for (int step = 0; step < 2; ++step) {
      Tape tape(ctx);
      const Tensor y = layer(ctx, x).output.values;
      outputs.push_back(y.to_host(ctx));
      tape.backward(y);
      optimizer.step(0.1);
    }
  }
  CHECK(outputs[1] != outputs[0]);
  CHECK(outputs[3] == outputs[1]);
}

TEST_CASE("Fine-tuning never returns a model that is worse on the dev set than the initial model",
          "[transfer][slow-when-simulated]") {
  Project project;
  project.config.arch.clear();
  project.config.init = stored_file("model-v1.safetensors");
  project.config.lr = 5;
  Context ctx(tested_device());
  for (const Index epochs : {1, 2}) {  // The second run resumes the first.
    project.config.epochs = epochs;
    const EpochMetrics best = project.run().value_or(EpochMetrics{.epoch = -1});
    CHECK(project.epochs.back().dev_wer > 0.5);
    CHECK((best.epoch == 0 && best.dev_wer < 0.1));
    CHECK(Recognizer(ctx, project.folder / "run").transcribe(speak("cab ba c")).text == "cab ba c");
  }
  CHECK(read_file(project.folder / "run/start.json") == Mentions{R"("epoch":0)", "dev_wer"});
  CHECK(std::ranges::count(read_file(project.folder / "run/metrics.jsonl"), '\n') == 2);

  const Arguments tune{
      "train", "--train", project.folder / "train.csv", "--dev", project.folder / "dev.csv", "--epochs",
      "1",     "--init",  project.config.init};
  CHECK(run_asr(tune + Arguments{"--lr", "5", "--out", project.folder / "worse"}).out ==
        Mentions{"epoch 0", "this is the starting model"});
  CHECK(run_asr(tune + Arguments{"--reset", "output", "--out", project.folder / "better"}).out ==
        Mentions{"epoch 1", "% before training"});
}

}  // namespace asr::test
