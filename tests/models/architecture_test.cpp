#include "asr/models/architecture.h"

#include <numeric>

#include "asr/models/model.h"
#include "support/catch.h"

namespace asr::test {
namespace {

Index count_parameters(const Architecture& architecture, Index outputs) {
  Context ctx;
  std::u32string symbols(outputs - 1, U'a');
  std::iota(symbols.begin(), symbols.end(), U'a');
  const auto unwritten = [&](const std::string&, const Shape& shape) { return Tensor::empty(ctx, shape); };
  return Model(ctx, {architecture, {}, Alphabet(symbols)}, 0, unwritten).parameters().elements();
}

constexpr Index lstm_with_norm(Index inputs, Index hidden) {
  return (8 * hidden * (inputs + hidden + 1)) + (4 * hidden);
}

}  // namespace

TEST_CASE("The presets have the sizes that their descriptions give", "[architecture]") {
  const Architecture small = Architecture::find("ds2-small");
  const Index convolutions = (Index{256} * ((5 * 80) + 3)) + (Index{256} * ((5 * 256) + 3));
  CHECK(count_parameters(small, 28) ==
        convolutions + lstm_with_norm(256, 256) + (2 * lstm_with_norm(512, 256)) + (Index{28} * 513));
  CHECK(small.output_frames(101) == 26);

  const Architecture full = Architecture::find("ds2");
  const Index front = (Index{32} * ((11 * 41) + 1 + 80)) + (Index{32} * ((11 * 21 * 32) + 1 + 40));
  CHECK(count_parameters(full, 29) ==
        front + lstm_with_norm(640, 800) + (4 * lstm_with_norm(1600, 800)) + (Index{29} * 1601));
  CHECK(full.time_stride() == 2);
}

TEST_CASE("A written architecture reads back the same", "[architecture]") {
  const std::string written = Architecture::parse(R"(
    features = {sample_rate = 8000, bands = 20, hop_ms = 12.5, normalization = "none"}
    layer = [{type = "conv2d", channels = 4, band_stride = 3, causal = true, kernel = 2},
             {type = "lstm", hidden = 9, projection = 2, activation = "tanh", repeat = 2}])",
                                                  "text")
                                  .to_toml();
  CHECK(written == Mentions{"hop_ms = 12.5", "normalization = \"none\"", "band_stride = 3", "causal = true",
                            "projection = 2"});
  const Architecture again = Architecture::parse(written, "text");
  CHECK(again.layers.size() == 3);
  CHECK(again.to_toml() == written);
}

TEST_CASE("A faulty architecture names the line and the cure", "[architecture]") {
  const auto error = [](const std::string& text) {
    return error_of([&] { Architecture::parse(text, "net.toml"); });
  };
  const std::string lstm = "[[layer]]\ntype = \"lstm\"\nhidden = 8\n";
  CHECK(error(lstm) == "no error");
  CHECK(error("") == Mentions{"net.toml:1", "[[layer]]"});
  CHECK(error("[[layer]]\ntype = lstm") == Mentions{"net.toml:2", "TOML"});
  CHECK(error("[[layer]]\ntype = \"gru\"") == Mentions{"net.toml:2", "gru", "conv1d, conv2d, lstm, linear"});
  CHECK(error(lstm + "[[layer]]\ntype = \"linear\"") == Mentions{"net.toml:4", "outputs is missing"});
  CHECK(error(lstm + "dropuot = 0.1") == Mentions{"net.toml:4", "dropuot", "dropout"});
  CHECK(error(lstm + "dropout = 20") == Mentions{"net.toml:4", "0 to 0.99"});
  CHECK(error(lstm + "projection = 2.5") == Mentions{"net.toml:4", "whole number"});
  CHECK(error(lstm + "projection = 8") == Mentions{"net.toml:4", "less than hidden"});
  CHECK(error(lstm + "norm = 1") == Mentions{"net.toml:4", "true or false"});
  CHECK(error(lstm + "residual = true") == Mentions{"net.toml:4", "80", "8"});
  CHECK(error("[[layer]]\ntype = \"conv1d\"\nchannels = 9\ngroups = 3") ==
        Mentions{"net.toml:4", "80 input"});
  CHECK(error(lstm + "[features]\nbands = 300") == Mentions{"net.toml:4", "fewer"});
  CHECK(error_of([] { Architecture::find("ds3"); }) == Mentions{"ds3", "ds2-small, ds2"});
}

TEST_CASE("rnnt-large has the parameter count of the published network that it reproduces",
          "[architecture]") {
  const Architecture large = Architecture::find("rnnt-large");
  CHECK(count_parameters(large, 4088) == 121'627'768);
  CHECK(large.output_frames(101) == 51);
  CHECK(Architecture::parse(large.to_toml(), "again").to_toml() == large.to_toml());
}

TEST_CASE("The Conformer presets have the sizes that their descriptions give", "[architecture]") {
  const auto block = [](Index width, Index inner, Index kernel) {
    const Index feed_forward = (2 * width * inner) + inner + width;
    const Index convolution = (3 * width * (width + 1)) + (width * (kernel + 1));
    return (2 * feed_forward) + (4 * width * (width + 1)) + convolution + (12 * width);
  };
  const Index convolutions = (Index{256} * ((5 * 80) + 3)) + (Index{256} * ((5 * 256) + 3));
  CHECK(count_parameters(Architecture::find("conformer-small"), 28) ==
        convolutions + (Index{144} * 257) + (4 * block(144, 576, 15)) + (Index{28} * 145));
  const Architecture full = Architecture::find("conformer");
  const Index front = Index{256} * (10 + ((9 * 256) + 1) + ((20 * 256) + 1));
  CHECK(count_parameters(full, 29) == front + (16 * block(256, 1024, 31)) + (Index{29} * 257));
  CHECK(full.output_frames(101) == 26);
  CHECK(Architecture::parse(full.to_toml(), "again").to_toml() == full.to_toml());
  CHECK(Architecture::find("conformer-rnnt").head->family() == "transducer");
}

TEST_CASE("Blocks, norms and padding that do not fit are refused", "[architecture]") {
  const auto error = [](const std::string& layer) {
    return error_of([&] { Architecture::parse("layer = [{" + layer + "}]", "a.toml"); });
  };
  CHECK(error("type = 'transformer', heads = 5, feed_forward = 8") == "no error");
  CHECK(error("type = 'transformer', heads = 3, feed_forward = 8") == Mentions{"a.toml:1", "heads", "80"});
  CHECK(error("type = 'conformer', heads = 4") == Mentions{"feed_forward is missing"});
  CHECK(error("type = 'identity', norm = true, norm_groups = 7") == Mentions{"norm_groups", "80"});
  CHECK(error("type = 'identity', norm_groups = 8") == Mentions{"norm = true"});
  CHECK(error("type = 'conv1d', channels = 80, kernel = 2, padding = 'none', residual = true") ==
        Mentions{"length"});
}

TEST_CASE("A predictor that a search could not run is refused", "[architecture]") {
  const auto error = [](const std::string& transducer) {
    return error_of([&] {
      Architecture::parse("layer = [{type = 'linear', outputs = 3}]\n[transducer]\n" + transducer, "a.toml");
    });
  };
  CHECK(error("") == "no error");
  CHECK(error("predictor = [{type = 'lstm', hidden = 2, bidirectional = true}]") ==
        Mentions{"a.toml:3", "later labels"});
  CHECK(error("predictor = [{type = 'conv1d', channels = 2, kernel = 2}]") == Mentions{"causal = true"});
  CHECK(error("predictor = [{type = 'conv1d', channels = 2, stride = 2}]") ==
        Mentions{"a row for each label"});
  CHECK(error("predictor = [{type = 'lstm', hidden = 2}, {type = 'conv1d', channels = 2, kernel = 2, causal "
              "= true}]") == Mentions{"recurrent or stateless"});
  CHECK(error("predictor = [{type = 'transformer', heads = 2, feed_forward = 2}]") ==
        Mentions{"lstm, conv1d and linear"});
  CHECK(error("predictor = [{type = 'linear', outputs = 2, norm = true, norm_groups = 1}]") ==
        Mentions{"later labels"});
  CHECK(error("embedding = 5\njoint = 'add'") == Mentions{"a.toml:4", "encoder's 3", "predictor's 5"});
  CHECK(error("durations = [1, 2, 4]") == "no error");
  CHECK(error("durations = [0, 2, 1]") == Mentions{"a.toml:3", "increasing order"});
  CHECK(error("durations = [1, 1.5]") == Mentions{"whole numbers"});
  CHECK(error("durations = [0, 2]") == Mentions{"duration of 1"});
}

}  // namespace asr::test
