// Adds a custom layer, with its own autograd backward step, to a tiny CTC network. Trains the network to
// spell words in which each letter is a tone.

#include <asr/core/tape.h>
#include <asr/data/front_end.h>
#include <asr/decoder/greedy.h>
#include <asr/layers/convolution.h>
#include <asr/layers/linear.h>
#include <asr/layers/lstm.h>
#include <asr/losses/ctc.h>
#include <asr/train/optimizer.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numbers>
#include <random>

namespace {

constexpr int bands = 20;
constexpr int letters = 3;

// PReLU: x where it is positive, and elsewhere x times a slope that each channel learns. It runs only on the
// CPU. Padding frames are zeros, and stay zeros.
class LearntSlopes {
 public:
  LearntSlopes(asr::Parameters& parameters, const std::string& name, asr::Index channels)
      : slopes_(&parameters.add(name + ".slopes", {channels}, {0.25F})) {}

  asr::Sequence operator()(asr::Context& ctx, const asr::Sequence& input) const {
    const asr::Tensor x = input.values;
    const asr::Tensor slopes = slopes_->value;
    const asr::Index channels = input.width();
    asr::Tensor y = asr::Tensor::empty(ctx, x.shape());
    for (asr::Index i = 0; i < x.elements(); ++i)
      y.data()[i] = x.data()[i] * (x.data()[i] > 0 ? 1 : slopes.data()[i % channels]);

    // Records the backward step on the autograd tape. It adds to the inputs' gradients, which are null if not
    // needed.
    if (asr::Tape* tape = asr::Tape::recording(ctx, {x, slopes})) {
      const asr::Gradient of_y = y.track();
      tape->record({of_y}, [=, &ctx] {
        const float* dy = of_y.data(ctx);
        float* dx = x.gradient().data(ctx);
        float* dslopes = slopes.gradient().data(ctx);
        for (asr::Index i = 0; i < x.elements(); ++i) {
          const float value = x.data()[i];
          if (dx != nullptr) dx[i] += dy[i] * (value > 0 ? 1 : slopes.data()[i % channels]);
          if (dslopes != nullptr) dslopes[i % channels] += dy[i] * std::min(value, 0.0F);
        }
      });
    }
    return {y, input.lengths};
  }

  const asr::Tensor& slopes() const { return slopes_->value; }

 private:
  const asr::Parameter* slopes_;
};

struct Network {
  explicit Network(asr::Parameters& parameters)
      : convolution(parameters, "convolution", bands, 32, {.time = asr::Window::centred(5, 2)}),
        activation(parameters, "activation", 32),
        lstm(parameters, "lstm", 32, {.hidden = 16, .bidirectional = true}),
        output(parameters, "output", 32, letters + 1) {}

  asr::Sequence forward(asr::Context& ctx, const asr::Sequence& features) const {
    return output(ctx, lstm(ctx, activation(ctx, convolution(ctx, features))).output);
  }

  asr::Convolution convolution;
  LearntSlopes activation;
  asr::Lstm lstm;
  asr::Linear output;
};

struct Batch {
  std::vector<std::vector<float>> features;
  std::vector<asr::Labels> labels;
};

// A batch of random words of three to six letters. Each letter is an 80 ms tone and a 40 ms pause, with a
// little noise.
Batch make_batch(int size, const asr::FrontEnd& front_end, std::mt19937& random) {
  std::uniform_real_distribution<double> noise(-0.03, 0.03);
  Batch batch;
  for (int row = 0; row < size; ++row) {
    std::vector<float> audio;
    for (std::int32_t& label : batch.labels.emplace_back(3 + (random() % 4))) {
      label = static_cast<std::int32_t>(random() % letters);
      for (int i = 0; i < 1920; ++i) {
        const double tone = i < 1280 ? std::sin(2 * std::numbers::pi * 700 * (label + 1) * i / 16000) : 0;
        audio.push_back(static_cast<float>(tone + noise(random)));
      }
    }
    batch.features.push_back(front_end(audio));
  }
  return batch;
}

}  // namespace

int main() {
  asr::Context ctx;
  asr::Parameters parameters(ctx);
  const Network network(parameters);
  asr::Optimizer optimizer(ctx, parameters);
  const asr::FrontEnd front_end({.bands = bands});
  std::mt19937 random(1);

  for (int step = 0; step <= 300; ++step) {
    const Batch batch = make_batch(8, front_end, random);
    asr::Tape tape(ctx);
    const asr::Sequence logits = network.forward(ctx, asr::Sequence::from_host(ctx, batch.features, bands));
    const asr::Tensor losses = asr::ctc_loss(ctx, logits, batch.labels);
    tape.backward(losses);
    optimizer.step(0.01);
    if (step % 50 == 0) std::cout << "step " << step << ": loss " << losses.to_host(ctx)[0] << '\n';
  }

  const std::vector<float> slopes = network.activation.slopes().to_host(ctx);
  std::cout << "the slopes began at 0.25, and now spread from " << std::ranges::min(slopes) << " to "
            << std::ranges::max(slopes) << '\n';

  const std::vector<std::string> symbols{"a", "b", "c"};
  int right = 0;
  for (int word = 0; word < 20; ++word) {
    const Batch unseen = make_batch(1, front_end, random);
    const asr::Sequence logits = network.forward(ctx, asr::Sequence::from_host(ctx, unseen.features, bands));
    std::string expected;
    for (const std::int32_t label : unseen.labels[0]) expected += symbols[label];
    const asr::Transcript heard =
        asr::ctc_greedy(logits.values.to_host(ctx), symbols, 2 * front_end.frame_seconds());
    right += heard.text == expected ? 1 : 0;
  }
  std::cout << right << " of 20 unseen words are right\n";
}
