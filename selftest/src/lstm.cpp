#include <algorithm>
#include <cmath>
#include <numeric>

#include "asr/selftest/catalog.h"

namespace asr::selftest {
namespace {

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

// The reference LSTM. Its inputs are x, the input and recurrent weights, the bias, then any projection, then
// any initial state.
class Reference {
 public:
  Reference(const LstmSize& size, const std::vector<Doubles>& in) : size_(size), in_(in) {}

  std::vector<Doubles> run() const {
    std::vector<Doubles> out{Doubles(batch_ * time_ * directions_ * outputs_),
                             Doubles(directions_ * batch_ * outputs_),
                             Doubles(directions_ * batch_ * hidden_)};
    if (size_.check_last_only) {
      for (Doubles& values : out) std::ranges::fill(values, unchecked);
    }
    for (Index b = size_.check_last_only ? batch_ - 1 : 0; b < batch_; ++b) {
      for (Index d = 0; d < directions_; ++d) run_direction(b, d, out);
    }
    return out;
  }

 private:
  void run_direction(Index b, Index d, std::vector<Doubles>& out) const {
    const Index state = (d * batch_) + b;
    Doubles h(outputs_);
    Doubles c(hidden_);
    if (size_.carried) {
      std::copy_n(&in_[in_.size() - 2][state * outputs_], outputs_, h.begin());
      std::copy_n(&in_.back()[state * hidden_], hidden_, c.begin());
    }
    for (Index step = 0; step < size_.lengths[b]; ++step) {
      const Index frame = (b * time_) + (d == 0 ? step : size_.lengths[b] - 1 - step);
      h = advance(d, &in_[0][frame * size_.inputs], h, c);
      std::ranges::copy(h, &out[0][((frame * directions_) + d) * outputs_]);
    }
    std::ranges::copy(h, &out[1][state * outputs_]);
    std::ranges::copy(c, &out[2][state * hidden_]);
  }

  Doubles advance(Index d, const double* x, const Doubles& h, Doubles& c) const {
    Doubles unprojected(hidden_);
    for (Index unit = 0; unit < hidden_; ++unit) {
      const auto sum = [&](Index gate) {
        const Index row = (((4 * d) + gate) * hidden_) + unit;
        return in_[3][row] + std::transform_reduce(x, x + size_.inputs, &in_[1][row * size_.inputs], 0.0) +
               std::transform_reduce(h.begin(), h.end(), &in_[2][row * outputs_], 0.0);
      };
      c[unit] = (logistic(sum(1)) * c[unit]) + (logistic(sum(0)) * std::tanh(sum(2)));
      unprojected[unit] = logistic(sum(3)) * std::tanh(c[unit]);
    }
    if (size_.options.projection == 0) return unprojected;
    Doubles projected(outputs_);
    for (Index k = 0; k < outputs_; ++k) {
      projected[k] = std::transform_reduce(unprojected.begin(), unprojected.end(),
                                           &in_[4][((d * outputs_) + k) * hidden_], 0.0);
    }
    return projected;
  }

  const LstmSize& size_;
  const std::vector<Doubles>& in_;
  Index batch_ = std::ssize(size_.lengths);
  Index time_ = std::ranges::max(size_.lengths);
  Index directions_ = size_.options.bidirectional ? 2 : 1;
  Index hidden_ = size_.options.hidden;
  Index outputs_ = size_.options.projection > 0 ? size_.options.projection : hidden_;
};

}  // namespace

Case lstm(const LstmSize& size) {
  const Index directions = size.options.bidirectional ? 2 : 1;
  const Index hidden = size.options.hidden;
  const bool projects = size.options.projection > 0;
  const Index outputs = projects ? size.options.projection : hidden;
  const auto spread = [](Index fan_in) { return 1.5F / std::sqrt(static_cast<float>(fan_in)); };

  std::vector<Input> inputs{random_sequence("x", size.lengths, size.inputs),
                            random_input("input", {directions, 4 * hidden, size.inputs}, spread(size.inputs)),
                            random_input("recurrent", {directions, 4 * hidden, outputs}, spread(outputs)),
                            random_input("bias", {directions, 4 * hidden})};
  if (projects) inputs.push_back(random_input("projection", {directions, outputs, hidden}, spread(hidden)));
  if (size.carried) {
    inputs.push_back(random_input("hidden", {directions, std::ssize(size.lengths), outputs}));
    inputs.push_back(random_input("cell", {directions, std::ssize(size.lengths), hidden}));
  }
  const Index weights = directions * hidden * ((4 * (size.inputs + outputs)) + size.options.projection);
  return {.inputs = std::move(inputs),
          .run =
              [=](Context& ctx, const std::vector<Tensor>& in) {
                const LstmResult result =
                    asr::lstm(ctx, {in[0], Lengths(ctx, size.lengths)},
                              {in[1], in[2], in[3], projects ? in[4] : Tensor()},
                              size.carried ? LstmState{in[in.size() - 2], in.back()} : LstmState{});
                return std::vector{result.output.values, result.last.hidden, result.last.cell};
              },
          .reference = [=](const std::vector<Doubles>& in) { return Reference(size, in).run(); },
          .flops = 6 * static_cast<double>(weights) *
                   std::accumulate(size.lengths.begin(), size.lengths.end(), 0.0)};
}

}  // namespace asr::selftest
