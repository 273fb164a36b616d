// Compares greedy decoding on the GPU with the CPU's greedy decoding of the same scores.

#include "asr/decoder/ctc_search.h"
#include "asr/models/heads/transducer.h"
#include "asr/models/model.h"
#include "asr/selftest/case.h"
#include "gpu/card.h"
#include "simulated_gpu/ledger.h"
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
constexpr const char* plain_lstms = R"({type = "lstm", hidden = 9}, {type = "lstm", hidden = 7})";
constexpr const char* stateless_layer =
    R"({type = "conv1d", channels = 8, kernel = 2, causal = true, norm = true})";
constexpr const char* tdt_keys = "joint_width = 12\ndurations = [0, 1, 2, 4]";

// Greedy search of one utterance by a TDT with `plain_lstms` and `tdt_keys`, in double precision.
Path reference_tdt_search(Context& ctx, const Model& model, std::span<const float> encoded) {
  using Vector = std::vector<double>;
  std::map<std::string, std::vector<float>> weights;
  for (const Parameter& parameter : model.parameters())
    weights[parameter.name] = parameter.value.to_host(ctx);
  const auto bias = [&](const std::string& name) {
    return Vector(weights.at(name).begin(), weights.at(name).end());
  };
  const auto add_product = [&](Vector y, const std::string& name, const auto& x) {
    const std::vector<float>& matrix = weights.at(name);
    for (std::size_t i = 0; i < matrix.size(); ++i) y[i / x.size()] += double{matrix[i]} * x[i % x.size()];
    return y;
  };
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  std::array outputs{Vector(9), Vector(7)};
  std::array cells = outputs;
  const auto feed = [&](Index token) {
    const auto row = weights.at("predictor.embedding").begin() + (8 * token);
    Vector x(row, row + 8);
    for (std::size_t layer = 0; layer < 2; ++layer) {
      const std::string name = "predictor." + std::to_string(layer);
      const Vector gates = add_product(add_product(bias(name + ".bias"), name + ".input", x),
                                       name + ".recurrent", outputs[layer]);
      const std::size_t n = cells[layer].size();
      for (std::size_t i = 0; i < n; ++i) {
        cells[layer][i] =
            (sigmoid(gates[n + i]) * cells[layer][i]) + (sigmoid(gates[i]) * std::tanh(gates[(2 * n) + i]));
        outputs[layer][i] = sigmoid(gates[(3 * n) + i]) * std::tanh(cells[layer][i]);
      }
      x = outputs[layer];
    }
  };

  constexpr Index blank = 6;
  const Index frames = std::ssize(encoded) / 16;
  Path path;
  feed(blank);
  for (Index frame = 0; frame < frames;) {
    Vector hidden =
        add_product(add_product(bias("joint.bias"), "joint.encoder", encoded.subspan(16 * frame, 16)),
                    "joint.predictor", outputs[1]);
    for (double& value : hidden) value = std::tanh(value);
    const Vector logits = add_product(bias("output.bias"), "output.weight", hidden);
    const auto durations = logits.begin() + blank + 1;
    const auto token =
        static_cast<std::int32_t>(std::max_element(logits.begin(), durations) - logits.begin());
    const Index duration = std::array{0, 1, 2, 4}.at(std::max_element(durations, logits.end()) - durations);
    if (token != blank) {
      double sum = 0;
      for (Index k = 0; k <= blank; ++k) sum += std::exp(logits[k] - logits[token]);
      path.push_back({token, frame, std::min(frame + duration, frames), -std::log(sum)});
      feed(token);
    }
    const bool must_advance = token == blank || std::ranges::count(path, frame, &Emission::first) == 10;
    frame += std::max<Index>(duration, must_advance ? 1 : 0);
  }
  return path;
}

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

TEST_CASE("Greedy TDT search on the GPU finds the CPU's path, with each kind of predictor", "[search]") {
  for_each_variant([] { CHECK(check_search(transducer_with(stateless_layer, tdt_keys)) == 1); });
  check_search(transducer_with(recurrent_layers, tdt_keys));
  check_search(transducer_with(plain_lstms, "joint_width = 12\nactivation = \"relu\"\ndurations = [1, 3]"));
}

TEST_CASE("Greedy TDT search with plain LSTMs matches a double-precision loop, in 10 launches a round",
          "[search]") {
  for_each_variant([] {
    Context ctx(Device::cuda(), {.precision = Precision::f32});
    const Model model = random_model(ctx, transducer_with(plain_lstms, tdt_keys));
    const Sequence encoded = random_encoding(ctx);
    const std::vector<ScoredPath> found = model.search_greedily(ctx, encoded);
    const std::vector<std::vector<float>> rows = to_host_rows(ctx, encoded);
    for (std::size_t row = 0; row < rows.size(); ++row)
      check_same(found[row].path, reference_tdt_search(ctx, model, rows[row]));
    CHECK(found[0].path.size() > 10);
  });

  // Every step is a label of duration 2, so the 70 frames take 35 rounds.
  for (const Precision precision : {Precision::f32, Precision::bf16}) {
    Context ctx(Device::cuda(), {.precision = precision});
    const Model model = random_model(ctx, transducer_with(plain_lstms, tdt_keys));
    const std::vector<float> bias{0, 0, 0, 0, 0, 0, -50, 0, 0, 50, 0};
    dynamic_cast<const TransducerHead&>(model.head()).output_bias().upload(ctx, bias.data(), 44);
    const Sequence encoded = random_encoding(ctx);
    const long waits = sim::counters().host_waits;
    const sim::Ledger before = sim::ledger();
    const Path path = model.search_greedily(ctx, encoded)[0].path;
    CHECK(sim::counters().host_waits - waits == 3);
    CHECK((sim::ledger() - before).launches < (10 * 35) + 30);
    const Path expected = reference_tdt_search(ctx, model, to_host_rows(ctx, encoded)[0]);
    REQUIRE(path.size() == 35);
    for (std::size_t i = 0; i < 5; ++i) {
      CHECK(path[i].symbol == expected[i].symbol);
      CHECK(std::abs(path[i].log_probability - expected[i].log_probability) < 0.05);
    }
  }
}

TEST_CASE("Greedy TDT search on the GPU moves on after 10 labels on a frame", "[search]") {
  for (const char* layers : {stateless_layer, recurrent_layers, plain_lstms}) {
    Context ctx(Device::cuda());
    const Model model = random_model(ctx, transducer_with(layers, tdt_keys));
    const std::vector<float> bias{0, 0, 0, 0, 0, 0, -50, 50, 0, 0, 0};
    dynamic_cast<const TransducerHead&>(model.head()).output_bias().upload(ctx, bias.data(), 44);
    const Path path = model.search_greedily(ctx, {Tensor::zeros(ctx, {1, 2, 16}), Lengths(ctx, {2})})[0].path;
    REQUIRE(path.size() == 20);
    for (Index i = 0; i < 20; ++i) CHECK(path[i].first == i / 10);
  }
}

TEST_CASE("NaN scores make each greedy search on the GPU throw an error", "[search]") {
  for (const std::string& transducer :
       {std::string(), transducer_with(R"({type = "linear", outputs = 4})"),
        transducer_with(recurrent_layers), transducer_with(plain_lstms, tdt_keys)}) {
    Context ctx(Device::cuda());
    const Model model = random_model(ctx, transducer);
    const Sequence encoded = random_encoding(ctx);
    const std::vector<float> nans(64, std::nanf(""));  // no duration jumps over four frames
    encoded.values.reshape({4 * encoded.time(), 16}).slice(2, 6).upload(ctx, nans.data(), 256);
    CHECK(error_of([&] { model.search_greedily(ctx, encoded); }) == Mentions{"scores are NaN"});
  }
}

}  // namespace asr::test
