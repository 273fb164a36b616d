// Compares imported wav2vec2 models with the results of fixtures/make_wav2vec2.py, and tests their
// fine-tuning.

#include <nlohmann/json.hpp>

#include "asr/core/tape.h"
#include "asr/importers/load_model.h"
#include "asr/losses/ctc.h"
#include "asr/models/recognizer.h"
#include "support/process.h"
#include "support/project.h"

namespace asr::test {
namespace {

using Rows = std::vector<std::vector<float>>;

Rows reference_features(const Model& model) {
  Rows features;
  for (const int count : {700, 1500, 230}) {
    const int number = static_cast<int>(features.size());
    std::vector<float> samples(count);
    for (int i = 0; i < count; ++i)
      samples[i] =
          static_cast<float>(std::sin((0.05 * i) + number) * (((i * 7919) + (31 * number)) % 101) / 101);
    features.push_back(model.front_end()(samples));
  }
  return features;
}

// asr runs the utterances as one padded batch, while the reference logits were computed one at a time.
void compare_logits(const std::string& name, const std::string& stored, Index their_blank) {
  CAPTURE(name);
  Context ctx(tested_device(), strict());
  const Model model(ctx, load_model(stored_file("wav2vec2/" + name)));
  const Index width = model.description().vocabulary.classes();
  const Rows ours =
      to_host_rows(ctx, model.head().project(ctx, model.encode(ctx, reference_features(model))));
  Rows theirs = nlohmann::json::parse(read_file(stored_file("wav2vec2/" + stored))).get<Rows>();
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    for (auto frame = theirs[i].begin(); frame != theirs[i].end(); frame += width)
      std::rotate(frame + their_blank, frame + their_blank + 1, frame + width);
    CHECK(largest_difference(ours.at(i), theirs[i]) < 1e-4);
  }
}

// Loads transformers' gradients as if they were weights, so that the importer gives them asr's names.
StoredModel stored_gradients(const std::string& name) {
  const Scratch folder;
  std::filesystem::copy(stored_file("wav2vec2/" + name), folder / "model");
  std::filesystem::rename(folder / "model/gradients.safetensors", folder / "model/model.safetensors");
  return load_model(folder / "model");
}

std::vector<float> floats_of(const Tensor& host) { return {host.data(), host.data() + host.elements()}; }

void fine_tune(Project& project, const std::string& name) {
  project.config.arch.clear();
  project.config.init = stored_file("wav2vec2/" + name);
}

}  // namespace

TEST_CASE("Both variants of wav2vec2, and an MMS language, give transformers' logits", "[wav2vec2]") {
  for_each_variant([] {
    compare_logits("group", "group/logits.json", 0);
    compare_logits("layer", "layer/logits.json", 5);
    compare_logits("layer:fra", "layer/logits.fra.json", 0);
  });
  using Strings = std::vector<std::string>;
  CHECK(load_model(stored_file("wav2vec2/layer")).description.vocabulary.spellings() ==
        Strings{"A", "B", "C", " ", "[UNK]", "<s>", "</s>"});
  CHECK(load_model(stored_file("wav2vec2/layer:fra")).description.vocabulary.spellings() ==
        Strings{" ", "C", "É", "B", "A"});
}

TEST_CASE("HuBERT gives transformers' logits, with and without a norm before its projection", "[wav2vec2]") {
  compare_logits("hubert-base", "hubert-base/logits.json", 0);
  compare_logits("hubert-large", "hubert-large/logits.json", 0);

  const Scratch folder;
  folder.write("model/config.json", R"({"model_type": "hubert", "conv_pos_batch_norm": true})");
  CHECK(error_of([&] { load_model(folder / "model"); }) == Mentions{"conv_pos_batch_norm", "not supported"});
}

TEST_CASE("Both wav2vec2 variants give transformers' gradients, with and without gradient checkpointing",
          "[wav2vec2]") {
  for (const std::string name : {"group", "layer"}) {
    const StoredModel expected = stored_gradients(name);
    for (const bool recompute : {false, true}) {
      Context ctx(tested_device(), strict());
      Model model(ctx, load_model(stored_file("wav2vec2/" + name)));
      model.parameters().make_trainable();
      const Vocabulary& vocabulary = model.description().vocabulary;
      const std::vector<Labels> labels{vocabulary.encode("AB A"), vocabulary.encode("CAB BA C"),
                                       vocabulary.encode("B")};
      Tape tape(ctx);
      const Sequence encoded = model.encode(ctx, reference_features(model), {.recompute = recompute});
      const Tensor losses = ctc_loss(ctx, model.head().project(ctx, encoded), labels);
      losses.gradient().tensor(ctx).copy_from(ctx, Tensor::from_host(ctx, {3}, std::vector<float>(3, 1)));
      tape.backward();
      for (const Parameter& parameter : model.parameters()) {
        const std::vector<float> theirs =
            floats_of(expected.file.tensor(parameter.name, parameter.value.shape()));
        const double size = largest_difference(theirs, std::vector<float>(theirs.size()));
        CAPTURE(name, recompute, parameter.name, size);
        CHECK(largest_difference(parameter.value.gradient().tensor(ctx).to_host(ctx), theirs) <
              1e-4 + (2e-4 * size));
      }
    }
  }
}

TEST_CASE("Fine-tuning freezes the feature encoder, keeps the head's rows and writes one file",
          "[wav2vec2][slow-when-both]") {
  Project project;
  fine_tune(project, "group");
  write_tone_corpus(project.folder, "train", 4, "abd");
  project.config.limit_dev = 2;
  project.config.max_steps = 1;
  project.config.lr.reset();
  project.run();
  CHECK(project.notes == Mentions{"layers.0-2 frozen", "rate 0.0001", "\" BACD\""});

  const StoredModel before = load_model(project.config.init);
  const StoredModel after = load_model(project.folder / "run/last.safetensors");
  const auto movement = [&](const char* name) {
    return largest_difference(floats_of(before.file.find(name)), floats_of(after.file.find(name)));
  };
  CHECK(movement("layers.0.weight") == 0);
  CHECK(movement("layers.2.weight") == 0);
  CHECK(movement("layers.4.weight") > 0);
  CHECK(movement("layers.5.fill") > 0);  // The mask embedding learns only if frames were masked.
  // "A" is row 4 of the pretrained output layer, and row 2 of the fine-tuned one.
  CHECK(largest_difference(floats_of(before.file.find("output.weight").slice(4, 5)),
                           floats_of(after.file.find("output.weight").slice(2, 3))) < 1e-4);

  project.config.freeze = {"none"};
  project.run("free");
  CHECK(floats_of(load_model(project.folder / "free/last.safetensors").file.find("layers.0.weight")) !=
        floats_of(before.file.find("layers.0.weight")));

  project.config.add_effect("tempo");
  CHECK(project.error("effects") == Mentions{"tempo", "reads the waveform"});
}

TEST_CASE("Fine-tuning keeps output rows when letter case changes, and can extend any vocabulary",
          "[wav2vec2][slow-when-both]") {
  Project project;
  fine_tune(project, "group");
  project.config.limit_train = project.config.limit_dev = 1;
  project.config.max_steps = 1;
  project.config.alphabet = project.folder.write("alphabet.txt", " \na\nb\nc\n");
  project.config.reset = {"layers.1"};
  project.run();
  CHECK(project.notes == Mentions{"its own head", "none frozen"});

  std::filesystem::copy(project.config.init, project.folder / "pairs");
  project.folder.write("pairs/vocab.json",
                       R"({"<pad>": 0, "<s>": 1, "<unk>": 2, "|": 3, "B": 4, "A": 5, "AB": 6})");
  project.config.init = project.folder / "pairs";
  project.config.alphabet.clear();
  project.config.limit_train = 10;
  project.run("grown");
  CHECK(project.notes == Mentions{"7 tokens", "<s><unk> BAABC"});
}

TEST_CASE("A model without a CTC head can be fine-tuned, and then aligns and transcribes long audio",
          "[wav2vec2][slow-when-simulated]") {
  Project project;
  fine_tune(project, "headless");
  Context ctx(tested_device());
  CHECK(error_of([&] { Recognizer(ctx, project.config.init); }) == Mentions{"no CTC head", "fine-tune it"});

  project.config.freeze = {"none"};
  project.config.lr = 0.01;
  project.config.augment.speeds = {1};
  REQUIRE(project.best_wer() < 0.1);
  CHECK(project.notes == Mentions{"a new head"});
  const Recognizer recognizer(ctx, project.folder / "run", {4});
  const Transcript aligned = recognizer.align(speak("cab ba"), "Cab, ba!");
  CHECK(std::abs(aligned.words.at(1).start - (5 * tone_seconds)) < 1.5 * tone_seconds);

  std::vector<float> recording;
  for (int repeat = 0; repeat < 10; ++repeat) {
    const std::vector<float> words = speak("cab ba");
    recording.insert(recording.end(), words.begin(), words.end());
    recording.resize(Index{repeat + 1} * 4 * 16000);
  }
  const Transcript whole = recognizer.transcribe(recording);
  REQUIRE(whole.words.size() == 20);
  CHECK(whole.words[19].text == "ba");
  CHECK(std::abs(whole.words[19].start - 36 - (5 * tone_seconds)) < 1.5 * tone_seconds);
}

TEST_CASE("One transcript with digits is reported, and the pretrained output layer is still kept",
          "[wav2vec2][slow-when-simulated]") {
  Project project;
  fine_tune(project, "group");
  project.config.max_steps = 1;
  project.folder.write("train.csv", read_file(project.folder / "train.csv") + "train/0.wav,1965\n");
  project.run();
  CHECK(project.notes == Mentions{"its own head", "train.csv:50: has figures"});
}

TEST_CASE("Conformers learn with CTC and as transducers", "[wav2vec2][slow-when-simulated]") {
  const std::string encoder = R"(features.bands = 12
    layer = [{type = "conv1d", channels = 16, kernel = 4, stride = 4},
             {type = "conformer", heads = 2, feed_forward = 16, kernel = 5, dropout = 0.05}])";
  for (const char* ending : {"", "\ntransducer = {embedding = 4, joint_width = 16}"}) {
    Project project;
    project.config.arch = project.folder.write("conformer.toml", encoder + ending);
    write_tone_corpus(project.folder, "train", 200);
    project.config.epochs = 10;
    project.config.lr = 0.01;
    CAPTURE(ending);
    CHECK(project.best_wer() < 0.25);
  }
}

TEST_CASE("Decoding a convolution with its norm and activation holds only two large tensors", "[wav2vec2]") {
  for (const std::string norm : {"norm = true", "norm = true, norm_groups = 64"}) {
    Context ctx;
    const Architecture architecture = Architecture::parse(
        "features.bands = 1\nlayer = [{type = 'conv1d', channels = 64, kernel = 1, activation = 'gelu', " +
            norm + "}]",
        "test");
    const Model model(ctx, {architecture, {}, Alphabet(U"a")}, 1);
    constexpr std::size_t frames = 20'000;
    model.encode(ctx, std::vector(1, std::vector<float>(frames, 1)));
    CHECK(ctx.pool_stats().peak_bytes < 5 * frames * 64 * sizeof(float) / 2);
  }
}

TEST_CASE("Gradient checkpointing saves memory, and gives bit-identical weights", "[wav2vec2]") {
  Project project;
  project.config.arch = project.folder.write("deep.toml", R"(features.bands = 12
    layer = [{type = "conv1d", channels = 8, kernel = 4, stride = 4, dropout = 0.1}, {type = "mask"},
             {type = "conformer", heads = 2, feed_forward = 64, dropout = 0.1, attention_dropout = 0.1, repeat = 3},
             {type = "identity"}, {type = "lstm", hidden = 4, dropout = 0.1}])");
  project.config.limit_train = 4;
  project.config.limit_dev = 1;
  project.config.batch_size = 4;
  project.config.max_steps = 2;
  const auto peak_of = [&](const std::string& name) {
    Context ctx(tested_device(), project.options);
    SingleProcess peers;
    project.lead(ctx, peers, name);
    return ctx.pool_stats().peak_bytes;
  };
  const std::size_t kept = peak_of("kept");
  project.config.recompute = true;
  CHECK(peak_of("recomputed") < kept);
  CHECK(project.weights("recomputed") == project.weights("kept"));
}

TEST_CASE("Fine-tuning defaults are stored with a model, and implied for a waveform model without them",
          "[wav2vec2]") {
  const FineTuningDefaults expected{1e-4, 20, 3, 200, 3000, 20};
  CHECK(load_model(stored_file("wav2vec2/layer")).description.fine_tuning == expected);
  const StoredModel old = load_model(stored_file("wav2vec2-v1.safetensors"));
  CHECK_FALSE(old.file.has_metadata("fine_tuning"));
  CHECK(old.description.fine_tuning == expected);
  CHECK(old.description.piece_seconds() == 20);
  CHECK_FALSE(old.description.to_metadata().contains("fine_tuning"));

  ModelDescription log_mel = load_model(stored_file("model-v1.safetensors")).description;
  CHECK_FALSE(log_mel.fine_tuning.has_value());
  CHECK_FALSE(log_mel.to_metadata().contains("fine_tuning"));
  const auto read_back = [&](const FineTuningDefaults& defaults) {
    log_mel.fine_tuning = defaults;
    return ModelDescription::stored_in({"file", log_mel.to_metadata(), {}}).fine_tuning;
  };
  const FineTuningDefaults own{3e-5, 60, 1, 500, 4000, 30};
  CHECK(read_back(own) == own);
  CHECK(error_of([&] { read_back({.frozen_layers = 1000}); }) == Mentions{"fine_tuning.frozen_layers"});
}

TEST_CASE("A stored wav2vec2 model of format version 1 gives the scores of its source", "[wav2vec2]") {
  compare_logits("../wav2vec2-v1.safetensors", "layer/logits.json", 5);
}

}  // namespace asr::test
