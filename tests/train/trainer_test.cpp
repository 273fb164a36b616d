#include "asr/train/trainer.h"

#include <numbers>

#include "asr/core/file.h"
#include "asr/importers/load_model.h"
#include "asr/models/model.h"
#include "asr/train/data_check.h"
#include "asr/train/defaults.h"
#include "asr/train/schedule.h"
#include "support/catch.h"
#include "support/project.h"

namespace asr::test {

TEST_CASE("The learning rate schedule warms up, then decays to zero", "[trainer]") {
  Schedule schedule{.peak = 2, .warmup = 0.2};
  const auto rates = [&] {
    return std::vector{schedule.rate_at(0.1), schedule.rate_at(0.2), schedule.rate_at(0.4),
                       schedule.rate_at(1)};
  };
  CHECK(largest_difference(rates(), std::vector<double>{1, 2, 1 + (std::numbers::sqrt2 / 2), 0}) < 1e-12);
  schedule.decay = Schedule::Decay::linear;
  CHECK(largest_difference(rates(), std::vector<double>{1, 2, 1.5, 0}) < 1e-12);
  schedule.decay = Schedule::Decay::none;
  CHECK(largest_difference(rates(), std::vector<double>{1, 2, 2, 2}) < 1e-12);
}

TEST_CASE("The default weight decay weakens as the corpus grows", "[trainer]") {
  const auto decay = [](const TrainingOptions& given, double hours) {
    const RunFacts facts{.utterances = std::llround(hours * 1000), .seconds = hours * 3600};
    return with_defaults(given, facts).optimizer.weight_decay.value_or(-1);
  };
  CHECK(decay({}, 0.1) == 0.3);
  CHECK(decay({}, 2) == 0.09);  // An epoch has 180 steps, and the learning rate is 2e-3.
  CHECK(decay({.batch_size = 6}, 2) == 0.05);
  CHECK(decay({}, 1000) == 0.01);
  CHECK(decay({.init = "model"}, 0.1) == 0.01);
  CHECK(decay({.optimizer = {.weight_decay = 0}}, 0.1) == 0);
}

TEST_CASE("Training converges with AdamW and SGD, and config.toml reproduces the run", "[trainer]") {
  Project project;
  CHECK(project.best_wer() == 0);
  CHECK(project.epochs.size() == 20);
  project.config = TrainingOptions::read(project.folder / "run/config.toml");
  project.run("again");
  CHECK(project.weights("again") == project.weights("run"));

  project.config.optimizer.kind = OptimizerOptions::Kind::sgd;
  CHECK(project.best_wer("sgd") == 0);
}

TEST_CASE("The memory pool does not grow after the first training step", "[trainer][slow-when-simulated]") {
  Project project;
  project.config.arch = "ds2-small";
  project.config.lr = 1e-3;
  project.config.batch_size = 20;
  project.config.epochs = 2;
  project.run();
  CHECK(project.slabs.front() > 1);
  CHECK(project.slabs.back() == project.slabs.front());
}

TEST_CASE("A batch that runs out of memory is split into micro-batches, with the same losses", "[trainer]") {
  Project project;
  project.options.precision = Precision::f32;
  project.config.batch_size = 24;
  project.config.epochs = 3;
  project.run("whole");
  const std::vector<double> whole = project.mean_losses;
  CHECK(project.notes.find("memory is short") == std::string::npos);

  const auto lean = allow_tiny_memory_limits();
  project.options.memory_limit = 600'000;
  project.run("parts");
  CHECK(project.notes == Mentions{"memory is short: training batches now run in parts"});
  CHECK(largest_difference(project.mean_losses, whole) < 1e-3);
  CHECK(whole.back() < 0.8 * whole.front());
}

TEST_CASE("A run that is stopped and resumed at any step equals an uninterrupted run", "[trainer]") {
  Project project;
  project.config.epochs = 3;
  project.run("unbroken");
  const EpochMetrics last = project.epochs.back();

  for (const Index steps : {0, 3, 7, 11}) {  // An epoch has 10 training and 2 validation batches.
    project.batches_until_interrupt = steps;
    CHECK_FALSE(project.run().has_value());
  }
  project.config.max_steps = 24;
  project.run();
  CHECK(project.notes == Mentions{"resuming in epoch 2, at step 19"});
  project.config.max_steps.reset();
  project.run();
  CHECK(project.weights("run") == project.weights("unbroken"));
  CHECK(project.epochs.back().train_loss == last.train_loss);
  CHECK(std::ranges::count(read_file(project.folder / "run/metrics.jsonl"), '\n') == 3);

  project.run();
  CHECK(project.notes == Mentions{"has finished"});
  CHECK(project.epochs.empty());
}

TEST_CASE("A checkpoint of format version 1 resumes", "[trainer]") {
  Project project;
  project.folder.write("run/checkpoint.safetensors", read_file(stored_file("checkpoint-v1.safetensors")));
  project.run();
  CHECK(project.notes == Mentions{"resuming in epoch 10, at step 95"});
  CHECK(project.epochs.front().train_loss < 1);
  CHECK(project.epochs.back().dev_wer == 0);
}

TEST_CASE("A run with different settings, data or architecture refuses to overwrite an existing run",
          "[trainer]") {
  Project project;
  project.config.epochs = 1;
  project.run();
  const std::string before = project.weights("run");
  const TrainingOptions original = project.config;
  project.config.seed = 2;
  CHECK(project.error() == Mentions{"settings", "seed = 1", "seed = 2", "another run directory"});
  project.config = original;
  project.config.train = project.config.dev;
  CHECK(project.error() == Mentions{"training data"});
  project.config = original;
  project.config.arch = "ds2-small";
  CHECK(project.error() == Mentions{"architecture", "bands = 16"});

  CHECK(project.weights("run") == before);
}

TEST_CASE("max_steps alone sets a run's length, and patience ends one early", "[trainer]") {
  Project project;
  project.config.epochs.reset();
  project.config.max_steps = 25;
  project.run();
  CHECK(project.epochs.back().step == 25);

  project.config.max_steps.reset();
  project.config.patience = 2;
  project.config.lr = 1e-30;
  project.run("idle");
  CHECK(project.epochs.size() == 3);
  CHECK(project.notes == Mentions{"stopping early"});
}

TEST_CASE("A step with a NaN loss is skipped, and the utterance is named", "[trainer]") {
  Project project;
  std::string network = read_file(project.config.arch);
  project.folder.write("tones-network.toml",
                       network.insert(network.find("bands"), "normalization = 'none'\n"));
  std::vector<float> overflowing = speak("abc abc abc");
  overflowing[5000] = 1e30F;
  project.folder.write("train/3.wav", wav_bytes(overflowing));
  project.config.epochs = 2;
  project.run();
  CHECK(project.notes == Mentions{"skipping step 10: ", "train.csv:5", "3.wav: loss", "nan"});
  CHECK(project.notes.find("4.wav") == std::string::npos);
  CHECK(project.epochs[1].train_loss < project.epochs[0].train_loss);
}

TEST_CASE("A diverging run stops with its last good checkpoint intact", "[trainer]") {
  Project project;
  project.config.lr = 1e12;
  project.config.checkpoint_seconds = 0;
  project.config.max_skipped_steps = 3;
  CHECK(project.error() == Mentions{"3 steps in a row", "last.safetensors", "lower learning rate"});
  CHECK(project.error_setting == "lr");
  CHECK(project.notes == Mentions{"skipping step 2: ", ".wav: loss "});
  const StoredModel last = load_model(project.folder / "run/last.safetensors");
  CHECK(largest_difference(std::span(last.file.tensor("output.bias", {5}).data(), 5), std::vector<float>(5)) <
        1);

  project.config.lr = 0.03;
  CHECK(project.best_wer() == 0);
}

TEST_CASE("Fine-tuning starts from the initial weights, and learns new characters", "[trainer]") {
  Project project;
  project.config.arch.clear();
  project.config.init = stored_file("model-v1.safetensors");
  project.config.alphabet = project.folder.write("reordered.txt", "z\nc\nb\n \na\n");
  project.config.max_steps = 1;
  CHECK(project.best_wer("kept") == 0);

  project.config.alphabet.clear();
  project.config.max_steps.reset();
  project.config.train = {write_tone_corpus(project.folder, "more", 48, "abcd")};
  project.config.dev = {write_tone_corpus(project.folder, "more-dev", 8, "abcd")};
  CHECK(project.best_wer() == 0);
  CHECK(project.notes == Mentions{"\" abcd\""});
}

TEST_CASE("Bad rows, bad files and too little memory are reported before the first step", "[trainer]") {
  Project project;
  project.config.max_steps = 1;
  project.folder.write("train.csv",
                       read_file(project.config.train[0]) + "train/0.wav," + std::string(200, 'a') + "\n");
  project.folder.write("dev.csv", read_file(project.config.dev[0]) + "dev/0.wav,ß\n");
  project.run("skips");
  CHECK(project.notes ==
        Mentions{"train.csv:50", "needs 399 frames", "dev.csv:10", "U+00DF", "48 utterances", "1 skipped"});

  project.slabs.clear();
  project.options.memory_limit = 100'000;
  CHECK(project.error() ==
        Mentions{"train.csv:", ".wav: this clip of ", "even alone", "in use", "limit", "free of"});
  project.config.alphabet = project.folder.write("letters.txt", "a\nb\nc\n");
  CHECK(project.error() == Mentions{"letters.txt", "no space"});
  project.config.test = {project.folder / "absent.csv"};
  CHECK(project.error() == Mentions{"absent.csv"});
  CHECK(project.slabs.empty());
}

TEST_CASE("Training a model family that has no objective gives a clear error", "[trainer]") {
  struct Untrainable final : HeadConfig {
    std::string_view family() const override { return "untrainable"; }
    void read(SettingsReader& /*table*/, Index /*encoder_width*/) override {}
    void write(SettingsWriter& /*writer*/) const override {}
    int default_beam() const override { return 1; }
    bool has_frame_logits() const override { return true; }
    bool is_autoregressive() const override { return false; }
    std::unique_ptr<Head> build(Parameters& /*parameters*/, Index /*width*/,
                                Index /*classes*/) const override {
      return nullptr;
    }
  };
  const Project project;
  ModelDescription description{Architecture::find(project.config.arch)};
  description.architecture.head = std::make_shared<Untrainable>();
  std::vector<Dataset> sets = read_datasets(project.config);
  SingleProcess peers;
  CHECK(error_of([&] { check_data(project.config, description, sets, peers, 1); }) ==
        Mentions{"untrainable models cannot be trained"});
}

}  // namespace asr::test
