// Tests on real recordings and files, read from the folder `shared` beside the checkout.

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>

#include "asr/data/manifest.h"
#include "asr/models/layers/lstm.h"
#include "asr/models/network.h"
#include "support/catch.h"
#include "support/files.h"
#include "support/process.h"

namespace asr::test {
namespace {

// Reads a reference array of floats from a version 1 .npy file.
std::vector<float> expected_array(const std::string& name) {
  const std::string bytes = read_file(shared("deepspeech/fixtures/expected/" + name + ".npy"));
  const std::string data = bytes.substr(bytes.find('\n', 10) + 1);
  std::vector<float> values(data.size() / sizeof(float));
  std::memcpy(values.data(), data.data(), data.size());
  return values;
}

}  // namespace

TEST_CASE("rnnt-large's cell equals that of rnnt-speech-recognition", "[shared]") {
  constexpr Index hidden = 12;
  constexpr Index outputs = 5;
  LayerConfigs layers{Architecture::find("rnnt-large").layers[0]};
  LstmConfig& cell = *edit_layer<LstmConfig>(layers[0]);
  cell.hidden = hidden;
  cell.projection = outputs;
  cell.epilogue.norm = false;

  // The reference cell multiplies [x, h] by one kernel with the gates i, g, f, o, and adds the forget bias as
  // it runs.
  const std::vector<float> kernel = expected_array("rnnt_cell_kernel");
  const std::vector<float> bias = expected_array("rnnt_cell_bias");
  const std::vector<float> projection = expected_array("rnnt_cell_projection");
  std::map<std::string, std::vector<float>> ours;
  for (Index row = 0; row < 4 * hidden; ++row) {
    const Index column = (std::array{0, 2, 1, 3}[row / hidden] * hidden) + (row % hidden);
    for (Index i = 0; i < 80 + outputs; ++i)
      ours[i < 80 ? "cell.0.input" : "cell.0.recurrent"].push_back(kernel[(i * 4 * hidden) + column]);
    ours["cell.0.bias"].push_back(bias[column] +
                                  static_cast<float>(row / hidden == 1 ? cell.forget_bias : 0));
  }
  for (Index i = 0; i < outputs * hidden; ++i)
    ours["cell.0.projection"].push_back(projection[(i % hidden * outputs) + (i / hidden)]);

  Context ctx(Device::cpu(), {.precision = Precision::f32});
  Parameters parameters(ctx, 0, [&](const std::string& name, const Shape& shape) {
    return Tensor::from_host(ctx, shape, ours.at(name));
  });
  const Sequence features =
      Sequence::from_host(ctx, std::vector<std::vector<float>>{expected_array("rnnt_logmel")}, 80);
  const Sequence y = Network(parameters, "cell", layers, {80, 1}).forward(ctx, features);
  CHECK(largest_difference(y.values.to_host(ctx), expected_array("rnnt_cell_output")) < 2e-5);
}

TEST_CASE("A small network learns AN4, and decodes its speech alike alone and in a batch",
          "[shared][slow-when-sanitized]") {
  const Scratch folder;
  const std::string network = folder.write("net.toml", R"(features.bands = 40
    layer = [{type = "conv1d", channels = 96, kernel = 5, stride = 2, norm = true, activation = "relu", repeat = 2},
             {type = "lstm", hidden = 64, bidirectional = true, norm = true}])");
  const std::string dev = shared("an4/dev.csv");
  const Outcome trained =
      run_asr({"train", "--train", shared("an4/train.csv"), "--dev", dev, "--arch", network, "--epochs", "16",
               "--batch-seconds", "20", "--lr", "5e-3", "--out", folder / "run"});
  REQUIRE(trained.err == Mentions{"869 utterances, 38.7 min; 0 skipped", "epoch 16 "});
  const Outcome scored = run_asr({"eval", "--model", folder / "run", "--manifest", dev, "--json"});
  CHECK(nlohmann::json::parse(scored.out)["cer"].get<double>() < 0.4);

  const Arguments decode{"decode", "--model", folder / "run"};
  const std::string together = run_asr(decode + Arguments{"--manifest", dev}).out;
  const std::vector<Utterance> utterances = read_manifest(dev).utterances;
  for (const Utterance& utterance : std::span(utterances).first(10)) {
    CHECK(together == Mentions{utterance.audio + "\t" + run_asr(decode + Arguments{utterance.audio}).out});
  }
}

}  // namespace asr::test
