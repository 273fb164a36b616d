// Builds a tiny CTC network from asr's layers, and teaches it to spell words in which each letter is a tone.

#include <asr/core/tape.h>
#include <asr/data/front_end.h>
#include <asr/decoder/greedy.h>
#include <asr/layers/convolution.h>
#include <asr/layers/linear.h>
#include <asr/layers/lstm.h>
#include <asr/layers/pointwise.h>
#include <asr/losses/ctc.h>
#include <asr/train/optimizer.h>

#include <cmath>
#include <iostream>
#include <numbers>
#include <random>

namespace {

constexpr int bands = 20;
constexpr int letters = 3;

struct Network {
  explicit Network(asr::Parameters& parameters)
      : convolution(parameters, "convolution", bands, 32, {.time = asr::Window::centred(5, 2)}),
        lstm(parameters, "lstm", 32, {.hidden = 16, .bidirectional = true}),
        output(parameters, "output", 32, letters + 1) {}

  asr::Sequence forward(asr::Context& ctx, const asr::Sequence& features) const {
    return output(ctx, lstm(ctx, asr::relu(ctx, convolution(ctx, features))).output);
  }

  asr::Convolution convolution;
  asr::Lstm lstm;
  asr::Linear output;
};

struct Batch {
  std::vector<std::vector<float>> features;
  std::vector<asr::Labels> labels;
};

// Words of three to six letters; a letter is a tone of 80 ms and a pause of 40, in a little noise.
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
