#include "simulated_gpu/lstm.h"

#include <algorithm>
#include <cmath>

namespace asr::sim {
namespace {

constexpr std::size_t projection_id = 8;

Doubles row_of(const Doubles& matrix, std::size_t row, std::size_t width) {
  return {&matrix[row * width], &matrix[row * width] + width};
}

}  // namespace

std::size_t LstmLayer::columns(std::size_t id) const {
  if (id == projection_id) return projects() ? hidden : 0;
  return id < 4 ? inputs : outputs;
}

std::size_t LstmLayer::matrix(std::size_t direction, std::size_t id) const {
  std::size_t offset = 0;
  for (std::size_t earlier = 0; earlier < (9 * direction) + id; ++earlier)
    offset += rows(earlier % 9) * columns(earlier % 9);
  return offset;
}

LstmRun::LstmRun(const LstmLayer& layer, std::size_t time, std::vector<int> lengths)
    : layer_(layer), time_(time), lengths_(std::move(lengths)), steps_(layer.directions * lengths_.size()) {}

Doubles LstmRun::advance(const Doubles& weights, std::size_t direction, Step& step) const {
  const std::size_t units = layer_.hidden;
  for (std::size_t gate = 0; gate < 4; ++gate) {
    const double* of_input = &weights[layer_.matrix(direction, gate)];
    const double* of_state = &weights[layer_.matrix(direction, 4 + gate)];
    const double* biases = &weights[layer_.bias(direction, gate)];
    for (std::size_t unit = 0; unit < units; ++unit) {
      const double sum =
          stored(dot(of_input + (unit * layer_.inputs), step.x.data(), layer_.inputs)) + biases[unit] +
          stored(dot(of_state + (unit * layer_.outputs), step.previous_hidden.data(), layer_.outputs)) +
          biases[(4 * units) + unit];
      step.gates.push_back(stored(gate == 2 ? std::tanh(sum) : (1 + std::tanh(sum / 2)) / 2));
    }
  }

  for (std::size_t unit = 0; unit < units; ++unit) {
    const auto gate = [&](std::size_t which) { return step.gates[(which * units) + unit]; };
    step.cell.push_back(stored((gate(1) * step.previous_cell[unit]) + (gate(0) * gate(2))));
    step.unprojected.push_back(stored(gate(3) * std::tanh(step.cell[unit])));
  }
  if (!layer_.projects()) return step.unprojected;
  const double* projection = &weights[layer_.matrix(direction, projection_id)];
  Doubles output(layer_.outputs);
  for (std::size_t k = 0; k < output.size(); ++k)
    output[k] = stored(dot(projection + (k * units), step.unprojected.data(), units));
  return output;
}

LstmSignals LstmRun::forward(const Doubles& weights, const LstmSignals& in, double fill) {
  const std::size_t batch = lengths_.size();
  LstmSignals out{Doubles(batch * time_ * layer_.directions * layer_.outputs, fill)};
  for (std::size_t state = 0; state < steps_.size(); ++state) {
    const std::size_t direction = state / batch;
    const std::size_t length = lengths_[state % batch];
    Doubles hidden = row_of(in.hidden, state, layer_.outputs);
    Doubles cell = row_of(in.cell, state, layer_.hidden);
    for (std::size_t i = 0; i < length; ++i) {
      const std::size_t frame = (state % batch * time_) + (direction == 0 ? i : length - 1 - i);
      Step& step =
          steps_[state].emplace_back(Step{frame, row_of(in.sequence, frame, layer_.inputs), hidden, cell});
      hidden = advance(weights, direction, step);
      cell = step.cell;
      std::ranges::copy(hidden, &out.sequence[((frame * layer_.directions) + direction) * layer_.outputs]);
    }
    out.hidden.insert(out.hidden.end(), hidden.begin(), hidden.end());
    out.cell.insert(out.cell.end(), cell.begin(), cell.end());
  }
  return out;
}

// Backpropagates through one time step, from the gradients of its output and cell to those of the previous
// step.
void LstmRun::step_backward(const Doubles& weights, std::size_t direction, Step& step, Doubles& dhidden,
                            Doubles& dcell, double* dx) const {
  const std::size_t units = layer_.hidden;
  step.doutput = dhidden;
  Doubles dunprojected = layer_.projects() ? Doubles(units) : dhidden;
  for (std::size_t k = 0; layer_.projects() && k < layer_.outputs; ++k) {
    add_scaled(dhidden[k], &weights[layer_.matrix(direction, projection_id) + (k * units)], units,
               dunprojected.data());
  }
  step.dsums.resize(4 * units);
  for (std::size_t unit = 0; unit < units; ++unit) {
    const double i = step.gates[unit];
    const double f = step.gates[units + unit];
    const double g = step.gates[(2 * units) + unit];
    const double o = step.gates[(3 * units) + unit];
    const double dc = dcell[unit] + (dunprojected[unit] * o / std::pow(std::cosh(step.cell[unit]), 2));
    step.dsums[unit] = dc * g * (i - (i * i));
    step.dsums[units + unit] = dc * step.previous_cell[unit] * (f - (f * f));
    step.dsums[(2 * units) + unit] = dc * i * (1 - (g * g));
    step.dsums[(3 * units) + unit] = dunprojected[unit] * std::tanh(step.cell[unit]) * (o - (o * o));
    dcell[unit] = stored(dc * f);
  }
  for (double& dsum : step.dsums) dsum = stored(dsum);
  std::ranges::fill(dhidden, 0);
  const double* of_input = &weights[layer_.matrix(direction, 0)];
  const double* of_state = &weights[layer_.matrix(direction, 4)];
  for (std::size_t row = 0; row < 4 * units; ++row) {
    add_scaled(step.dsums[row], of_input + (row * layer_.inputs), layer_.inputs, dx);
    add_scaled(step.dsums[row], of_state + (row * layer_.outputs), layer_.outputs, dhidden.data());
  }
  for (double& each : dhidden) each = stored(each);
}

LstmSignals LstmRun::backward_data(const Doubles& weights, const LstmSignals& dout) {
  const std::size_t batch = lengths_.size();
  LstmSignals din{Doubles(batch * time_ * layer_.inputs, std::nan(""))};
  for (std::size_t state = 0; state < steps_.size(); ++state) {
    const std::size_t direction = state / batch;
    Doubles dhidden = row_of(dout.hidden, state, layer_.outputs);
    Doubles dcell = row_of(dout.cell, state, layer_.hidden);
    for (auto left = steps_[state].size(); left > 0; --left) {
      Step* step = &steps_[state][left - 1];
      double* dx = &din.sequence[step->frame * layer_.inputs];
      if (direction == 0) std::fill_n(dx, layer_.inputs, 0);
      add_scaled(1, &dout.sequence[((step->frame * layer_.directions) + direction) * layer_.outputs],
                 layer_.outputs, dhidden.data());
      step_backward(weights, direction, *step, dhidden, dcell, dx);
    }
    din.hidden.insert(din.hidden.end(), dhidden.begin(), dhidden.end());
    din.cell.insert(din.cell.end(), dcell.begin(), dcell.end());
  }
  return din;
}

Doubles LstmRun::backward_weights() const {
  Doubles dweights(layer_.weights());
  const auto add_outer = [&](const Doubles& rows, const Doubles& columns, std::size_t offset) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      add_scaled(rows[row], columns.data(), columns.size(), &dweights[offset + (row * columns.size())]);
    }
  };
  for (std::size_t state = 0; state < steps_.size(); ++state) {
    const std::size_t direction = state / lengths_.size();
    for (const Step& step : steps_[state]) {
      add_outer(step.dsums, step.x, layer_.matrix(direction, 0));
      add_outer(step.dsums, step.previous_hidden, layer_.matrix(direction, 4));
      add_outer({1, 1}, step.dsums, layer_.bias(direction, 0));
      if (layer_.projects())
        add_outer(step.doutput, step.unprojected, layer_.matrix(direction, projection_id));
    }
  }
  return dweights;
}

}  // namespace asr::sim
