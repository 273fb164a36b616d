// Every kernel against its double-precision reference, with its gradients, on each instruction set.

#include "asr/core/tape.h"
#include "asr/kernels/launch.h"
#include "asr/layers/pointwise.h"
#include "cases/catalog.h"
#include "support/catch.h"
#include "support/machine.h"

namespace asr::test {
namespace {

using cases::Frames;

// Out of order, with an empty utterance.
Frames ragged() { return {5, 0, 9, 1, 9}; }

void verify(const cases::Case& tested, int probes = 2) {
  std::vector<ContextOptions> settings{strict(Precision::f32, 1), strict(Precision::f32, 3)};
  if (tested.flops > 0) settings.push_back(strict(Precision::automatic, 4));
  for_each_instruction_set([&] {
    for (const ContextOptions& options : settings) {
      Context ctx(Device::cpu(), options);
      const std::string fault = check(ctx, tested, probes);
      INFO(kernels::describe(ctx) << ": " << fault);
      CHECK(fault.empty());
    }
  });
}

}  // namespace

TEST_CASE("The check catches a wrong output, a wrong gradient and a used padding", "[kernels]") {
  Context ctx(Device::cpu(), strict());
  cases::Case faulty = cases::tanh(ragged(), 7);
  faulty.run = cases::sigmoid(ragged(), 7).run;
  CHECK(check(ctx, faulty, 1) == Mentions{"output 0"});

  faulty.run = cases::tanh(Frames(5, 9), 7).run;
  CHECK(check(ctx, faulty, 1) == Mentions{"output 0", "nan"});

  faulty.run = [](Context& context, const std::vector<Tensor>& in) {
    const Tensor y = tanh(context, {in[0], Lengths(context, ragged())}).values;
    context.tape()->record({y.gradient()}, [&context, y] { y.gradient().data(context)[0] = 5; });
    return std::vector{y};
  };
  CHECK(check(ctx, faulty, 2) == Mentions{"the gradient of x"});
}

TEST_CASE("Frame-wise kernels", "[kernels]") {
  int kernel = 0;
  for (const auto make : {cases::relu, cases::clipped_relu, cases::tanh, cases::sigmoid, cases::add,
                          cases::dropout, cases::layer_norm, cases::log_softmax}) {
    CAPTURE(kernel++);
    for (const Index width : {5, 16, 37}) verify(make(ragged(), width));
    verify(make({40, 3, 25}, 300), 1);  // enough for several threads
  }
}

TEST_CASE("Linear", "[kernels][products]") {
  verify(cases::linear(ragged(), 1, 1));
  verify(cases::linear(ragged(), 37, 29));
  verify(cases::linear({3}, 130, 200));
  verify(cases::linear({300, 17, 290}, 21, 70), 1);  // several tiles and chunks
}

TEST_CASE("1-D convolution", "[kernels][products]") {
  for (const Window& window : {Window::centred(5, 2), Window::centred(4), Window::causal(3, 3),
                               Window{3, 1, 0, 0}, Window{1, 2, 0, 0}, Window{2, 1, 3, 4}}) {
    CAPTURE(window.kernel, window.stride, window.pad_before);
    verify(cases::convolution({ragged(), 1, 7, 18, {window}}));
  }
  verify(cases::convolution({ragged(), 1, 6, 9, {.time = Window::centred(3), .groups = 3}}));
  verify(cases::convolution({ragged(), 1, 5, 5, {.time = Window::causal(4), .groups = 5}}));
}

TEST_CASE("2-D convolution", "[kernels][products]") {
  verify(cases::convolution({ragged(), 11, 1, 4, {Window::centred(3, 2), Window::centred(5, 2)}}));
  verify(cases::convolution({ragged(), 6, 4, 6, {Window::causal(2), {3, 1, 4, 0}, 2}}));
  verify(cases::convolution({{40, 33}, 9, 3, 5, {Window::centred(3), Window::centred(2)}}), 1);
}

TEST_CASE("LSTM", "[kernels][products]") {
  for (const bool bidirectional : {false, true}) {
    for (const Index projection : {0, 5}) {
      CAPTURE(bidirectional, projection);
      verify(cases::lstm({ragged(), 7, {19, bidirectional, projection}, projection > 0}));
    }
  }
  verify(cases::lstm({{6}, 1, {1}, true}));
  verify(cases::lstm({{9, 60, 2, 60, 33, 1, 60, 7, 50, 41, 60, 59, 3, 60, 60, 8, 44}, 3, {4, true}, true}),
         1);
}

TEST_CASE("An LSTM too large for a core's cache", "[kernels]") {
  for (const Precision precision : {Precision::f32, Precision::automatic}) {
    Context ctx(Device::cpu(), strict(precision));
    const std::string fault = check(ctx, cases::lstm({{2, 1, 2, 2, 1, 2, 2, 2, 2}, 3, {530, true}}), 1);
    INFO(fault);
    CHECK(fault.empty());
  }
}

TEST_CASE("CTC", "[kernels]") {
  verify(cases::ctc({ragged(), {{1, 1}, {}, {0, 1, 2, 2, 0}, {2}, {}}, 4}));
  verify(cases::ctc({.lengths = {6, 4}, .labels = {{1, 2, 2}, {36}}, .classes = 37, .blank = 0}));
  for (const Index labels : {13, 14, 15, 16, 17, 31})
    verify(cases::ctc({{50, 64}, cases::random_labels(2, labels, 5), 5}), 1);
}

TEST_CASE("CTC with logits 300 apart", "[kernels]") {
  verify(cases::ctc({{200, 90}, cases::random_labels(2, 40, 29), 29, 150}), 1);
}

TEST_CASE("CTC with more labels than other libraries allow", "[kernels]") {
  const cases::Case tested = cases::ctc({{1500}, cases::random_labels(1, 1100, 29), 29});
  for_each_instruction_set([&] {
    Context ctx(Device::cpu(), strict());
    const std::string fault = check(ctx, tested, 1);
    INFO(fault);
    CHECK(fault.empty());
  });
}

TEST_CASE("Optimiser kernels", "[kernels]") {
  for (const auto make : {cases::norm, cases::adamw, cases::sgd}) {
    for (const Index count : {1, 37, 70'001}) verify(make(count));
  }
}

TEST_CASE("Log-mel", "[kernels]") {
  for (const Index samples : {400, 719, 3500}) verify(cases::log_mel(samples));
}

}  // namespace asr::test
