// Test cases for the kernels that process each frame independently.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "asr/layers/attention.h"
#include "asr/layers/fused.h"
#include "asr/layers/masking.h"
#include "asr/layers/normalization.h"
#include "asr/layers/pointwise.h"
#include "asr/selftest/catalog.h"
#include "asr/selftest/dropout.h"

namespace asr::selftest {
namespace {

struct FrameView {
  Index utterance;
  Index time;
  Index start;
  std::span<const double> x;
  std::span<double> y;
};

// A case that compares `op(ctx, x, inputs)` with the per-frame reference `frame(view, inputs)`. Its memory
// traffic is `passes` times the size of x.
template <class Op, class Frame>
Case frame_wise(std::vector<Input> inputs, const Frames& lengths, int passes, const Op& op,
                const Frame& frame) {
  const Shape shape = inputs[0].shape;
  return {.inputs = std::move(inputs),
          .run =
              [=](Context& ctx, const std::vector<Tensor>& in) {
                return std::vector{op(ctx, Sequence{in[0], Lengths(ctx, lengths)}, in).values};
              },
          .reference =
              [=](const std::vector<Doubles>& in) {
                Doubles y(in[0].size());
                for (Index b = 0; b < shape[0]; ++b) {
                  for (Index t = 0; t < lengths[b]; ++t) {
                    const Index start = ((b * shape[1]) + t) * shape[2];
                    frame(FrameView{b, t, start, std::span(in[0]).subspan(start, shape[2]),
                                    std::span(y).subspan(start, shape[2])},
                          in);
                  }
                }
                return std::vector<Doubles>{y};
              },
          .bytes = 4.0 * passes * static_cast<double>(shape.elements())};
}

Case activation(const Frames& lengths, Index width, Sequence (*op)(Context&, const Sequence&),
                double (*function)(double), float spread) {
  return frame_wise(
      {random_sequence("x", lengths, width, spread)}, lengths, 5,
      [=](Context& ctx, const Sequence& x, const auto&) { return op(ctx, x); },
      [=](const FrameView& frame, const auto&) {
        std::ranges::transform(frame.x, frame.y.begin(), function);
      });
}

double dropout_factor(const FrameView& frame, Index column) {
  return selftest::dropout_factor(frame.utterance, frame.time, column);
}

}  // namespace

Case relu(const Frames& lengths, Index width) {
  return activation(lengths, width, asr::relu, [](double x) { return std::max(x, 0.0); }, 3);
}

Case clipped_relu(const Frames& lengths, Index width) {
  return activation(lengths, width, asr::clipped_relu, [](double x) { return std::clamp(x, 0.0, 20.0); }, 40);
}

Case tanh(const Frames& lengths, Index width) {
  return activation(lengths, width, asr::tanh, [](double x) { return std::tanh(x); }, 5);
}

Case sigmoid(const Frames& lengths, Index width) {
  return activation(lengths, width, asr::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, 10);
}

Case gelu(const Frames& lengths, Index width) {
  return activation(
      lengths, width, asr::gelu, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }, 6);
}

Case silu(const Frames& lengths, Index width) {
  return activation(lengths, width, asr::silu, [](double x) { return x / (1 + std::exp(-x)); }, 10);
}

Case glu(const Frames& lengths, Index width) {
  Case result = frame_wise(
      {random_sequence("x", lengths, 2 * width, 4)}, lengths, 4,
      [](Context& ctx, const Sequence& x, const auto&) { return asr::glu(ctx, x); },
      [=](const FrameView& frame, const auto&) {
        for (Index i = 0; i < width; ++i) frame.y[i] = frame.x[i] / (1 + std::exp(-frame.x[width + i]));
      });
  result.reference = [=, in_first_halves = result.reference](const std::vector<Doubles>& in) {
    const Doubles wide = in_first_halves(in)[0];
    Doubles y;
    for (auto frame = wide.begin(); frame != wide.end(); frame += 2 * width)
      y.insert(y.end(), frame, frame + width);
    return std::vector<Doubles>{y};
  };
  return result;
}

Case rotary(const Frames& lengths, Index width) {
  const Index heads = width % 4 == 0 ? 4 : 1;
  const Index pairs = width / heads / 2;
  return frame_wise(
      {random_sequence("x", lengths, width)}, lengths, 5,
      [=](Context& ctx, const Sequence& x, const auto&) { return asr::rotary(ctx, x, heads); },
      [=](const FrameView& frame, const auto&) {
        std::ranges::copy(frame.x, frame.y.begin());
        for (Index head = 0; head < width; head += width / heads) {
          for (Index i = head; i < head + pairs; ++i) {
            const double angle = static_cast<double>(frame.time) /
                                 std::pow(1e4, static_cast<double>(i - head) / static_cast<double>(pairs));
            frame.y[i] = (frame.x[i] * std::cos(angle)) - (frame.x[i + pairs] * std::sin(angle));
            frame.y[i + pairs] = (frame.x[i] * std::sin(angle)) + (frame.x[i + pairs] * std::cos(angle));
          }
        }
      });
}

Case mask(const Frames& lengths, Index width) {
  const Index time = std::ranges::max(lengths);
  const auto flags = [&](const char* name, Index count) {
    std::vector<float> values = random_input(name, {std::ssize(lengths), count}).values;
    for (float& value : values) value = value > -0.4F ? 1 : 0;
    return values;
  };
  const std::vector<float> frames = flags("frames", time);
  const std::vector<float> channels = flags("channels", width);
  return frame_wise(
      {random_sequence("x", lengths, width), random_input("fill", {width})}, lengths, 5,
      [=](Context& ctx, const Sequence& x, const auto& in) {
        return asr::mask(ctx, x, in[1], frames, channels);
      },
      [=](const FrameView& frame, const auto& in) {
        for (Index i = 0; i < width; ++i) {
          if (channels[(frame.utterance * width) + i] == 0) continue;
          frame.y[i] = frames[(frame.utterance * time) + frame.time] == 0 ? in[1][i] : frame.x[i];
        }
      });
}

Case add(const Frames& lengths, Index width) {
  return frame_wise(
      {random_sequence("a", lengths, width), random_sequence("b", lengths, width)}, lengths, 6,
      [](Context& ctx, const Sequence& a, const auto& in) { return asr::add(ctx, a, {in[1], a.lengths}); },
      [=](const FrameView& frame, const auto& in) {
        for (Index i = 0; i < width; ++i) frame.y[i] = frame.x[i] + in[1][frame.start + i];
      });
}

Case dropout(const Frames& lengths, Index width) {
  return frame_wise(
      {random_sequence("x", lengths, width)}, lengths, 4,
      [](Context& ctx, const Sequence& x, const auto&) {
        ctx.random() = {.seed = 7, .step = 3};
        return asr::dropout(ctx, x, dropout_rate, "layer");
      },
      [=](const FrameView& frame, const auto&) {
        for (Index i = 0; i < width; ++i) frame.y[i] = frame.x[i] * dropout_factor(frame, i);
      });
}

Case tanh_dropout_add(const Frames& lengths, Index width) {
  return frame_wise(
      {random_sequence("x", lengths, width, 3), random_sequence("residual", lengths, width)}, lengths, 7,
      [](Context& ctx, const Sequence& x, const auto& in) {
        ctx.random() = {.seed = 7, .step = 3};
        const Sequence residual{in[1], x.lengths};
        return fused_pointwise(ctx, "layer", x,
                               {kernels::Activation::tanh, dropout_rate, "layer", &residual, 20, 0.5F});
      },
      [=](const FrameView& frame, const auto& in) {
        for (Index i = 0; i < width; ++i)
          frame.y[i] = in[1][frame.start + i] + (0.5 * std::tanh(frame.x[i]) * dropout_factor(frame, i));
      });
}

Case layer_norm(const Frames& lengths, Index width) {
  Input x = random_sequence("x", lengths, width);
  for (float& value : x.values) value += 10;  // an offset that exposes a one-pass variance's cancellation
  return frame_wise(
      {x, random_input("scale", {width}), random_input("shift", {width})}, lengths, 5,
      [](Context& ctx, const Sequence& values, const auto& in) {
        return asr::layer_norm(ctx, values, in[1], in[2]);
      },
      [=](const FrameView& frame, const auto& in) {
        const auto count = static_cast<double>(width);
        const double mean = std::accumulate(frame.x.begin(), frame.x.end(), 0.0) / count;
        double variance = 0;
        for (const double value : frame.x) variance += (value - mean) * (value - mean) / count;
        for (Index i = 0; i < width; ++i) {
          frame.y[i] = ((frame.x[i] - mean) / std::sqrt(variance + 1e-5) * in[1][i]) + in[2][i];
        }
      });
}

Case log_softmax(const Frames& lengths, Index width) {
  return frame_wise(
      {random_sequence("x", lengths, width, 6)}, lengths, 5,
      [](Context& ctx, const Sequence& x, const auto&) { return asr::log_softmax(ctx, x); },
      [=](const FrameView& frame, const auto&) {
        double sum = 0;
        for (const double value : frame.x) sum += std::exp(value);
        std::ranges::transform(frame.x, frame.y.begin(),
                               [shift = std::log(sum)](double x) { return x - shift; });
      });
}

}  // namespace asr::selftest
