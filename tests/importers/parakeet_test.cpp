// Compares imported Parakeet models with the results of fixtures/make_parakeet.py, and tests their
// fine-tuning.

#include <nlohmann/json.hpp>

#include "asr/core/tape.h"
#include "asr/losses/ctc.h"
#include "asr/losses/tdt.h"
#include "asr/models/heads/transducer.h"
#include "support/edited_model.h"
#include "support/process.h"
#include "support/project.h"
#include "support/weights.h"

namespace asr::test::parakeet {
namespace {

using Json = nlohmann::json;
using Matrices = std::vector<std::vector<float>>;

constexpr std::array heads{"ctc", "rnnt", "tdt"};

std::string fixture(const std::string& name) { return stored_file("parakeet/" + name); }

Json results_of(const std::string& head) { return Json::parse(read_file(fixture(head + "/results.json"))); }

Matrices clip_features(const Model& model) {
  Matrices features;
  for (const std::vector<float>& clip : fixture_clips(std::array{7000, 14345, 3900}))
    features.push_back(model.front_end()(clip));
  return features;
}

Matrices outputs_of(Context& ctx, const Model& model, const Matrices& features) {
  return to_host_rows(ctx, model.head().project(ctx, model.encode(ctx, features)));
}

void check_close(const Matrices& ours, const Matrices& theirs, double tolerance) {
  REQUIRE(ours.size() == theirs.size());
  for (std::size_t i = 0; i < ours.size(); ++i) CHECK(largest_difference(ours[i], theirs[i]) < tolerance);
}

Tensor losses_of(Context& ctx, const Model& model, const ForwardOptions& options) {
  std::vector<Labels> labels;
  for (const char* text : {"a cab", "Bad cab, a bee.", "be"})
    labels.push_back(model.description().vocabulary.encode(text));
  const Sequence frames = model.head().project(ctx, model.encode(ctx, clip_features(model), options));
  const auto* head = dynamic_cast<const TransducerHead*>(&model.head());
  if (head == nullptr) return ctc_loss(ctx, frames, labels);
  const Joint joint{frames, head->project_predicted(ctx, head->predict(ctx, labels)), head->output_weight(),
                    head->output_bias(), Joint::Activation::relu};
  const std::vector<Index>& durations = head->config().durations;
  return durations.empty() ? fused_transducer_loss(ctx, joint, labels)
                           : fused_tdt_loss(ctx, joint, labels, durations);
}

// Loads transformers' gradients as if they were weights, so that the importer gives them asr's names.
StoredModel gradients_of(const std::string& head) {
  const EditedModel copy(fixture(head));
  std::filesystem::rename(copy.path() + "/gradients.safetensors", copy.path() + "/model.safetensors");
  return load_model(copy.path());
}

void check_gradients(const std::string& head, Precision precision, bool recompute, double tolerance) {
  CAPTURE(head, recompute, tolerance);
  const StoredModel expected = gradients_of(head);
  Context ctx(tested_device(), strict(precision));
  Model model(ctx, load_model(fixture(head)));
  model.parameters().make_trainable();
  Tape tape(ctx);
  const Tensor losses = losses_of(ctx, model, {.recompute = recompute});
  CHECK(largest_difference(losses.to_host(ctx), results_of(head)["losses"].get<std::vector<float>>()) <
        5 * tolerance);
  losses.gradient().tensor(ctx).copy_from(ctx, Tensor::from_host(ctx, {3}, std::vector<float>(3, 1)));
  tape.backward();
  for (const Parameter& parameter : model.parameters()) {
    CAPTURE(parameter.name);
    const bool is_statistic = parameter.name.ends_with(".mean") || parameter.name.ends_with(".variance");
    REQUIRE(static_cast<bool>(parameter.value.gradient()) != is_statistic);
    if (is_statistic) continue;
    const std::vector<float> theirs = values_of(expected, parameter.name);
    const double size = largest_difference(theirs, std::vector<float>(theirs.size()));
    const std::vector<float> ours = parameter.value.gradient().tensor(ctx).to_host(ctx);
    // In bf16, a ReLU's input near zero may change its sign, and with it the gradient of one of four
    // channels.
    const bool may_flip = precision == Precision::bf16 && parameter.name.starts_with("layers.2.");
    const Index parts = may_flip ? 4 : 1;
    const Index count = std::ssize(theirs) / parts;
    int wrong = 0;
    for (Index first = 0; first < parts * count; first += count) {
      const auto part = [&](const std::vector<float>& all) {
        return std::vector(all.begin() + first, all.begin() + first + count);
      };
      wrong += largest_difference(part(ours), part(theirs)) < tolerance * (1 + size) ? 0 : 1;
    }
    CHECK(wrong <= (may_flip ? 1 : 0));
  }
}

}  // namespace

TEST_CASE("Parakeet models give transformers' features, outputs and greedy tokens", "[parakeet]") {
  for (const std::string head : heads) {
    CAPTURE(head);
    const Json theirs = results_of(head);
    Context ctx(tested_device(), strict());
    const Model model(ctx, load_model(fixture(head)));
    const Matrices features = clip_features(model);
    check_close(features, theirs["features"].get<Matrices>(), 1e-4);
    const Matrices batched = outputs_of(ctx, model, features);
    check_close(batched, theirs["outputs"].get<Matrices>(), 2e-4);
    check_close(outputs_of(ctx, model, {features[0]}), {batched[0]}, 2e-5);

    std::vector<Labels> tokens;
    for (const ScoredPath& best : model.search_greedily(ctx, model.encode(ctx, features))) {
      Labels& row = tokens.emplace_back();
      for (const Emission& emission : best.path) row.push_back(emission.symbol);
    }
    CHECK(tokens == theirs["tokens"].get<std::vector<Labels>>());
  }
}

TEST_CASE("Parakeet models give transformers' losses and gradients", "[parakeet]") {
  for (const std::string head : heads) check_gradients(head, Precision::f32, false, 2e-4);
  check_gradients("tdt", Precision::f32, true, 2e-4);
}

TEST_CASE("In bf16, Parakeet models stay close to transformers' f32 results", "[parakeet]") {
  for (const std::string head : {"ctc", "tdt"}) {
    Context ctx(tested_device(), strict(Precision::bf16));
    const Model model(ctx, load_model(fixture(head)));
    check_close(outputs_of(ctx, model, clip_features(model)), results_of(head)["outputs"].get<Matrices>(),
                0.15);
    check_gradients(head, Precision::bf16, false, 0.15);
  }
}

TEST_CASE("Parakeet's tokenizer encodes as the original does, and spells no control tag", "[parakeet]") {
  const ModelDescription description = load_model(fixture("tdt")).description;
  const Json encodings = Json::parse(read_file(fixture("encodings.json")));
  for (const auto& [text, ids] : encodings.get<std::map<std::string, Labels>>())
    CHECK(description.vocabulary.encode(text) == ids);
  // The first pieces are <unk>, <|nospeech|>, <pad> and two digits.
  const std::vector<std::string>& spellings = description.vocabulary.spellings();
  CHECK(std::vector(spellings.begin(), spellings.begin() + 5) ==
        std::vector<std::string>{"", "", "", "1", "2"});
  CHECK(error_of([&] { description.vocabulary.encode("a z"); }) == Mentions{"'z'"});
}

TEST_CASE("A Parakeet model's unsupported or inconsistent settings are refused by name", "[parakeet]") {
  const auto error_with = [](const std::string& file, const std::string& pointer, const Json& value) {
    const EditedModel copy(fixture("tdt"));
    copy.set(file, pointer, value);
    return error_of([&] { load_model(copy.path()); });
  };
  CHECK(error_with("config.json", "/encoder_config/conv_kernel_size", 4) ==
        Mentions{"conv_kernel_size", "odd"});
  CHECK(error_with("config.json", "/encoder_config/num_key_value_heads", 1) ==
        Mentions{"num_key_value_heads"});
  CHECK(error_with("config.json", "/encoder_config/num_hidden_layers", 0) == Mentions{"encoder.layers.0"});
  CHECK(error_with("config.json", "/num_decoder_layers", 1) == Mentions{"decoder.lstm."});
  CHECK(error_with("config.json", "/blank_token_id", 0) == Mentions{"blank_token_id", "last"});
  CHECK(error_with("config.json", "/durations", {0, 1}) == Mentions{"joint.head.weight"});
  CHECK(error_with("preprocessor_config.json", "/n_fft", 1024) == Mentions{"n_fft", "512"});
  CHECK(error_with("preprocessor_config.json", "/feature_size", 80) ==
        Mentions{"feature_size", "num_mel_bins"});
  CHECK(error_with("tokenizer.json", "/model/type", "Unigram") == Mentions{"tokenizer.json", "Unigram"});
  CHECK(error_with("tokenizer.json", "/model/vocab/z", 7) == Mentions{"\"z\"", "row"});
  CHECK(error_with("tokenizer.json", "/normalizer/normalizers/1/type", "Lowercase") == Mentions{"Lowercase"});
  // A trie of one node, whose children would lie outside it.
  CHECK(error_with("tokenizer.json", "/normalizer/normalizers/0/precompiled_charsmap", "BAAAAAAEAAAA") ==
        Mentions{"precompiled_charsmap", "damaged"});
}

TEST_CASE("A converted Parakeet model gives the same outputs and token ids", "[parakeet]") {
  const Scratch folder;
  const std::string path = folder / "model.safetensors";
  REQUIRE(Program({"convert", fixture("tdt"), "--out", path}).wait().status == 0);
  Context ctx(tested_device(), strict());
  const Model original(ctx, load_model(fixture("tdt")));
  const Model converted(ctx, load_model(path));
  CHECK(converted.description().to_metadata() == original.description().to_metadata());
  CHECK(outputs_of(ctx, converted, clip_features(converted)) ==
        outputs_of(ctx, original, clip_features(original)));
  CHECK(converted.description().vocabulary.encode("nº 12") ==
        original.description().vocabulary.encode("no 12"));
}

TEST_CASE("Fine-tuning Parakeet keeps its tokenizer, its head's rows and its batch norm statistics",
          "[parakeet][slow-when-both]") {
  for (const std::string head : heads) {
    CAPTURE(head);
    Project project;
    write_tone_corpus(project.folder, "train", 2, "abc");
    project.config.arch.clear();
    project.config.init = fixture(head);
    project.config.limit_dev = 1;
    project.config.max_steps = 1;
    project.config.lr.reset();
    project.config.lora = 0;
    project.run();
    CHECK(project.notes == Mentions{"its own head", "none frozen", "rate 2e-05"});

    const StoredModel before = load_model(project.config.init);
    const StoredModel after = load_model(project.folder / "run/last.safetensors");
    const auto movement = [&](const std::string& name) {
      return largest_difference(values_of(before, name), values_of(after, name));
    };
    CHECK(after.file.metadata("vocabulary") == before.file.metadata("vocabulary"));
    CHECK(movement("layers.6.convolution.norm.mean") == 0);
    CHECK(movement("layers.6.convolution.norm.variance") == 0);
    for (const char* name : {"layers.1.weight", "layers.6.convolution.norm.scale", "output.weight"}) {
      CAPTURE(name);
      CHECK(movement(name) > 0);
      CHECK(movement(name) < 1e-4);
    }
    Context ctx(tested_device(), strict());
    const Model tuned(ctx, after);
    check_close(outputs_of(ctx, tuned, clip_features(tuned)), results_of(head)["outputs"].get<Matrices>(),
                0.1);
  }
}

}  // namespace asr::test::parakeet
