#include "asr/train/trainer.h"

#include <numbers>

#include "asr/core/file.h"
#include "asr/importers/load_model.h"
#include "asr/models/model.h"
#include "support/catch.h"
#include "support/project.h"

namespace asr::test {

TEST_CASE("The schedule warms up, then decays to zero", "[trainer]") {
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
  const auto decay = [](TrainingConfig config, double hours) {
    config.resolve();
    config.resolve_weight_decay(std::llround(hours * 1000), hours * 3600);
    return config.optimizer.weight_decay;
  };
  CHECK(decay({}, 0.1) == 0.3);
  CHECK(decay({}, 2) == 0.09);  // 180 steps an epoch at 2e-3
  CHECK(decay({.batch_size = 6}, 2) == 0.05);
  CHECK(decay({}, 1000) == 0.01);
  CHECK(decay({.init = "model"}, 0.1) == 0.01);
  CHECK(decay({.optimizer = {.weight_decay = 0}}, 0.1) == 0);
}

TEST_CASE("Training learns with either optimiser, and its resolved settings repeat it", "[trainer]") {
  Project project;
  CHECK(project.best_wer() == 0);
  CHECK(project.epochs.size() == 20);
  project.config = TrainingConfig::read(project.folder / "run/config.toml");
  project.run("again");
  CHECK(project.weights("again") == project.weights("run"));

  project.config.optimizer.kind = OptimizerOptions::Kind::sgd;
  CHECK(project.best_wer("sgd") == 0);
}

TEST_CASE("Steps take no new slab from the pool", "[trainer][slow-when-simulated]") {
  Project project;
  project.config.arch = "ds2-small";
  project.config.schedule.peak = 1e-3;
  project.config.batch_size = 20;
  project.config.epochs = 2;
  project.run();
  CHECK(project.slabs.front() > 1);
  CHECK(project.slabs.back() == project.slabs.front());
}

TEST_CASE("A batch that does not fit runs in parts, with the same gradient", "[trainer]") {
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

TEST_CASE("A run stopped and resumed at any step equals an unbroken one", "[trainer]") {
  Project project;
  project.config.epochs = 3;
  project.run("unbroken");
  const EpochMetrics last = project.epochs.back();

  for (const Index steps : {0, 3, 7, 11}) {  // an epoch has 10, then 2 of validation
    project.batches_until_interrupt = steps;
    CHECK_FALSE(project.run().has_value());
  }
  project.config.max_steps = 24;
  project.run();
  CHECK(project.notes == Mentions{"resuming in epoch 2, at step 19"});
  project.config.max_steps = 0;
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

TEST_CASE("A run is never overwritten by another", "[trainer]") {
  Project project;
  project.config.epochs = 1;
  project.run();
  const std::string before = project.weights("run");
  const TrainingConfig original = project.config;
  project.config.seed = 2;
  CHECK(project.error() == Mentions{"settings", "seed = 1", "seed = 2", "--out"});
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
  project.config.epochs = 0;
  project.config.max_steps = 25;
  project.run();
  CHECK(project.epochs.back().step == 25);

  project.config.max_steps = 0;
  project.config.patience = 2;
  project.config.schedule.peak = 1e-30;
  project.run("idle");
  CHECK(project.epochs.size() == 3);
  CHECK(project.notes == Mentions{"stopping early"});
}

TEST_CASE("A step with an unsound loss is skipped, and names its utterance", "[trainer]") {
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
  project.config.schedule.peak = 1e12;
  project.config.checkpoint_seconds = 0;
  project.config.max_skipped_steps = 3;
  CHECK(project.error() == Mentions{"3 steps in a row", "last.safetensors", "--lr"});
  CHECK(project.notes == Mentions{"skipping step 2: ", ".wav: loss "});
  const StoredModel last = load_model(project.folder / "run/last.safetensors");
  CHECK(largest_difference(std::span(last.file.tensor("output.bias", {5}).data(), 5), std::vector<float>(5)) <
        1);

  project.config.schedule.peak = 0.03;
  CHECK(project.best_wer() == 0);
}

TEST_CASE("Fine-tuning starts from the model, and learns new characters", "[trainer]") {
  Project project;
  project.config.arch.clear();
  project.config.init = stored_file("model-v1.safetensors");
  project.config.alphabet = project.folder.write("reordered.txt", "z\nc\nb\n \na\n");
  project.config.max_steps = 1;
  CHECK(project.best_wer("kept") == 0);

  project.config.alphabet.clear();
  project.config.max_steps = 0;
  project.config.train = {write_tone_corpus(project.folder, "more", 48, "abcd")};
  project.config.dev = {write_tone_corpus(project.folder, "more-dev", 8, "abcd")};
  CHECK(project.best_wer() == 0);
  CHECK(project.notes == Mentions{"\" abcd\""});
}

TEST_CASE("Faults are found before the first step", "[trainer]") {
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

TEST_CASE("Writes the stored files of the current format versions", "[.][write-stored-files]") {
  Project project;
  const auto store = [&](const std::string& from, const std::string& kind, FileFormat format) {
    const std::string to = stored_file(kind + "-v" + std::to_string(format.version) + ".safetensors");
    std::filesystem::copy(project.folder / from, to, std::filesystem::copy_options::skip_existing);
  };
  project.batches_until_interrupt = 95 + (9 * 2);
  project.run();
  store("run/checkpoint.safetensors", "checkpoint", checkpoint_format);
  REQUIRE(project.best_wer() == 0);
  store("run/best.safetensors", "model", StoredModel::format);
}

}  // namespace asr::test
