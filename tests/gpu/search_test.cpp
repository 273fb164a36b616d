// Compares greedy decoding on the GPU with the CPU's greedy decoding of the same scores.

#include "asr/decoder/ctc_search.h"
#include "asr/models/model.h"
#include "asr/selftest/case.h"
#include "gpu/card.h"
#include "support/catch.h"
#include "support/machine.h"

namespace asr::test {
namespace {

constexpr const char* linear_encoder = "layer = [{type = \"linear\", outputs = 16}]\n";

// A model with random weights, scaled up so that the best class changes from frame to frame.
Model random_model(Context& ctx, const std::string& transducer) {
  return {ctx,
          {Architecture::parse(linear_encoder + transducer, "network"), {}, Alphabet(U"abcde ")},
          1,
          [&](const std::string& name, const Shape& shape) {
            return Tensor::from_host(
                ctx, shape, selftest::random_input(name, shape, name == "output.bias" ? 0.1F : 1).values);
          }};
}

Sequence random_encoding(Context& ctx) {
  const selftest::Frames lengths{70, 0, 1, 33};
  const selftest::Input values = selftest::random_sequence("encoded", lengths, 16);
  return {Tensor::from_host(ctx, values.shape, values.values), Lengths(ctx, lengths)};
}

void check_same(const Path& found, const Path& expected) {
  REQUIRE(found.size() == expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    CAPTURE(i);
    REQUIRE(std::tuple(found[i].symbol, found[i].first, found[i].end) ==
            std::tuple(expected[i].symbol, expected[i].first, expected[i].end));
    REQUIRE(std::abs(found[i].log_probability - expected[i].log_probability) < 1e-4);
  }
}

// Checks that the GPU and the CPU find the same path. Returns how many times the host synchronised with the
// GPU.
long check_search(
    const std::string& transducer,
    const std::function<void(const Path&)>& check_longest = [](const Path&) {}) {
  Context ctx(Device::cuda(), {.precision = Precision::f32});
  const Model model = random_model(ctx, transducer);
  const Sequence encoded = random_encoding(ctx);
  const long before = sim::counters().host_waits;
  const std::vector<ScoredPath> found = model.search_greedily(ctx, encoded);
  const long waits = sim::counters().host_waits - before;

  Context cpu(Device::cpu(), strict());
  const std::vector<ScoredPath> expected =
      random_model(cpu, transducer).search_greedily(cpu, random_encoding(cpu));
  CHECK(expected[0].path.size() > 10);
  check_longest(expected[0].path);
  for (std::size_t row = 0; row < expected.size(); ++row) check_same(found[row].path, expected[row].path);
  return waits;
}

std::string transducer_with(const std::string& layers, const std::string& more = "joint_width = 12") {
  return "[transducer]\nembedding = 8\n" + more + "\npredictor = [" + layers + "]";
}

constexpr const char* recurrent_layers =
    R"({type = "lstm", hidden = 9, projection = 5, norm = true}, {type = "lstm", hidden = 7})";

}  // namespace

TEST_CASE("Greedy CTC search on the GPU finds the CPU's path, with one synchronisation", "[search]") {
  for_each_variant([] { CHECK(check_search("") == 1); });
}

TEST_CASE("Greedy search with a stateless predictor finds the CPU's path, with one synchronisation",
          "[search]") {
  for (
      const std::string& transducer :
      {transducer_with(
           R"({type = "conv1d", channels = 40, kernel = 3, causal = true, norm = true, activation = "relu"})"),
       transducer_with(
           R"({type = "conv1d", channels = 8, kernel = 2, causal = true, groups = 4, bias = false, residual = true},
                           {type = "conv1d", channels = 6, kernel = 3, causal = true, activation = "gelu", norm = true, norm_after_activation = true},
                           {type = "linear", outputs = 16, activation = "tanh"})",
           "joint = \"add\"\nactivation = \"relu\"\njoint_width = 12")}) {
    CAPTURE(transducer);
    for_each_variant([&] { CHECK(check_search(transducer) == 1); });
  }
}

TEST_CASE("Greedy search with a stateless predictor too large for shared memory finds the CPU's path",
          "[search][slow-when-sanitized]") {
  CHECK(check_search(
            "[transducer]\nembedding = 4200\njoint_width = 4\n"
            R"(predictor = [{type = "conv1d", channels = 4, kernel = 2, causal = true, norm = true}])") == 1);
}

TEST_CASE("Greedy search with an LSTM predictor finds the CPU's path, and synchronises once in 16 rounds",
          "[search]") {
  // Each round of the search emits one label, or skips a window of 8 frames.
  long fewest_rounds = 0;
  const long waits = check_search(transducer_with(recurrent_layers),
                                  [&](const Path& path) { fewest_rounds = std::ssize(path); });
  CHECK(waits >= (fewest_rounds + 15) / 16);
  CHECK(waits <= ((fewest_rounds + 9 + 15) / 16) + 1);
}

TEST_CASE("NaN scores make each greedy search on the GPU throw an error", "[search]") {
  for (const std::string& transducer : {std::string(), transducer_with(R"({type = "linear", outputs = 4})"),
                                        transducer_with(recurrent_layers)}) {
    Context ctx(Device::cuda());
    const Model model = random_model(ctx, transducer);
    const Sequence encoded = random_encoding(ctx);
    const std::vector<float> nans(16, std::nanf(""));
    encoded.values.reshape({4 * encoded.time(), 16}).slice(2, 3).upload(ctx, nans.data(), 64);
    CHECK(error_of([&] { model.search_greedily(ctx, encoded); }) == Mentions{"scores are NaN"});
  }
}

}  // namespace asr::test
