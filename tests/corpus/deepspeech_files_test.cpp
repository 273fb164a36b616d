// Compares imported models, on each device, with files and results that DeepSpeech itself wrote.

#include <algorithm>
#include <numeric>

#include "asr/data/audio.h"
#include "asr/data/feature_stream.h"
#include "asr/data/npy.h"
#include "asr/importers/load_model.h"
#include "asr/models/encoder_stream.h"
#include "asr/models/model.h"
#include "support/catch.h"
#include "support/files.h"
#include "support/machine.h"
#include "support/process.h"
#include "support/weights.h"

namespace asr::test {
namespace {

std::string fixture(const std::string& name) { return shared("deepspeech/fixtures/" + name); }

std::vector<float> expected(const std::string& name) {
  return read_npy(fixture("expected/" + name + ".npy")).values;
}

std::vector<float> logits_of(Context& ctx, const Model& model, std::span<const float> samples) {
  return model.head()
      .project(ctx, model.encode(ctx, std::vector<std::vector<float>>{model.front_end()(samples)}))
      .values.to_host(ctx);
}

// The largest difference between asr's and DeepSpeech's update of a parameter, relative to the largest change
// that DeepSpeech made to it. asr's update is first multiplied by `pace`.
double error_of_step(const std::string& name, const StoredModel& before, const StoredModel& ours,
                     const StoredModel& theirs, float pace) {
  const std::vector<float> start = values_of(before, name);
  const std::vector<float> wanted = values_of(theirs, name);
  std::vector<float> got = values_of(ours, name);
  for (std::size_t i = 0; i < got.size(); ++i) got[i] += (pace - 1) * (got[i] - start[i]);
  return largest_difference(got, wanted) / largest_difference(start, wanted);
}

}  // namespace

TEST_CASE("DeepSpeech checkpoints of every layout give DeepSpeech's features and logits", "[shared]") {
  Context ctx(tested_device(), strict());
  const std::vector<float> samples = read_audio(fixture("sample.wav"), 16000);
  for (const std::string kind : {"cpu", "cudnn", "cpu_layer_norm"}) {
    for (const auto& [file, logits] : {std::pair{"", "_logits_best"}, {"/train-481", "_logits_last"}}) {
      CAPTURE(kind, file);
      const Model model(ctx, load_model(fixture("checkpoint_" + kind) + file));
      CHECK(largest_difference(model.front_end()(samples), expected("mfcc")) < 1e-3);
      CHECK(largest_difference(logits_of(ctx, model, samples), expected(kind + logits)) < 1e-3);
    }
  }
}

TEST_CASE("Streaming inference with a DeepSpeech checkpoint gives DeepSpeech's logits", "[shared]") {
  Context ctx(tested_device(), strict());
  const Model model(ctx, load_model(fixture("checkpoint_cpu")));
  const std::vector<float> samples = read_audio(fixture("sample.wav"), 16000);
  FeatureStream features(model.front_end().options());
  EncoderStream encoder(model);
  std::vector<float> logits;
  for (std::span<const float> rest = samples; !rest.empty();) {
    const std::span<const float> part = rest.first(std::min<std::size_t>(rest.size(), 5000));
    rest = rest.subspan(part.size());
    if (const std::optional<Sequence> encoded = encoder.feed(ctx, features.feed(part), rest.empty()))
      std::ranges::copy(model.head().project(ctx, *encoded).values.to_host(ctx), std::back_inserter(logits));
  }
  CHECK(largest_difference(logits, expected("cpu_logits_best")) < 1e-3);
}

TEST_CASE("The .pb and .pbmm exports match the DeepSpeech client's outputs and their checkpoint's logits",
          "[shared]") {
  Context ctx(tested_device(), strict());
  const std::vector<float> samples = read_audio(fixture("sample.wav"), 16000);
  std::vector<float> padded = samples;
  padded.resize((94 * 320) + 512);
  for (const std::string file : {"output_graph.pb", "output_graph.pbmm"}) {
    CAPTURE(file);
    const Model model(ctx, load_model(fixture("export/" + file)));
    CHECK(largest_difference(logits_of(ctx, model, samples), expected("cudnn_logits_best")) < 1e-3);
    CHECK(largest_difference(model.front_end()(padded), expected("client_mfcc")) < 1e-3);
    std::vector<float> scores = logits_of(ctx, model, padded);
    for (float& score : scores) score = std::exp(score);
    for (auto row = scores.begin(); row != scores.end(); row += 29)
      std::transform(row, row + 29, row,
                     [sum = std::reduce(row, row + 29)](float score) { return score / sum; });
    CHECK(largest_difference(scores, expected("client_probs")) < 1e-3);
  }
}

// DeepSpeech's trainer divides 16-bit samples by 32,767, while its client and asr divide by 32,768. In the
// model with layer norm, that flips the sign of one ReLU's input at one frame and so changes the gradient.
// The exact comparison therefore uses samples that are scaled as DeepSpeech's trainer scaled them.
TEST_CASE("One training step from a checkpoint gives the weights of DeepSpeech's next checkpoint",
          "[shared]") {
  for (const std::string kind : {"cpu", "cudnn", "cpu_layer_norm"}) {
    const Scratch folder;
    const std::string source = fixture("checkpoint_" + kind);
    std::vector<float> samples = read_audio(fixture("sample.wav"), 16000);
    for (float& sample : samples) sample = sample * 32768 / 32767;
    folder.write("sample.wav", wav_bytes(samples));
    const std::string manifest = folder.write("sample.csv", read_file(fixture("sample.csv")));
    // These flags made the reference checkpoint. The stored learning rate overrides their rate of 0.5.
    const Outcome outcome =
        run_asr({"deepspeech", "--flagfile", source + "/flags.txt", "--load_checkpoint_dir", source,
                 "--save_checkpoint_dir", folder / "out", "--train_files", manifest, "--alphabet_config_path",
                 fixture("alphabet.txt"), "--summary_dir=", "--use_allow_growth", "--device",
                 to_string(tested_device())});
    INFO(kind + "\n" + outcome.err);
    REQUIRE(outcome.status == 0);
    const StoredModel before = load_model(source, {.moments = true});
    const StoredModel theirs = load_model(source + "/train-481", {.moments = true});
    const StoredModel ours = load_model(folder / "out", {.moments = true});
    CHECK(ours.number("optimizer_steps") == 481);
    Context host;
    const Model model(host, ours);
    for (const Parameter& parameter : model.parameters()) {
      CAPTURE(parameter.name);
      // cuDNN's LSTM has two biases and Adam updates both, so their sum moves twice as far as asr's one bias.
      const float pace = kind == "cudnn" && parameter.name == "layers.3.bias" ? 2 : 1;
      CHECK(error_of_step(parameter.name, before, ours, theirs, pace) < 0.002);
      CHECK(error_of_step("mean/" + parameter.name, before, ours, theirs, 1) < 0.002);
      CHECK(error_of_step("variance/" + parameter.name, before, ours, theirs, 1) < 0.002);
    }
  }
}

}  // namespace asr::test
