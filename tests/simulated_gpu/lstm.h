#pragma once

// One LSTM layer by cuDNN's equations, on its flat weight space, in doubles.

#include "simulated_gpu/arrays.h"

namespace asr::sim {

struct LstmLayer {
  std::size_t inputs;
  std::size_t hidden;
  std::size_t outputs;  // less than `hidden` with a projection
  std::size_t directions;
  Format format;

  bool projects() const { return outputs < hidden; }

  // Weight shapes, by cuDNN's linear layer id. The weight space has all the matrices first, then all the
  // biases.
  std::size_t rows(std::size_t id) const { return id < 8 ? hidden : outputs; }
  std::size_t columns(std::size_t id) const;
  std::size_t matrix(std::size_t direction, std::size_t id) const;
  std::size_t bias(std::size_t direction, std::size_t id) const {
    return matrix(directions, 0) + (((8 * direction) + id) * hidden);
  }
  std::size_t weights() const { return bias(directions, 0); }
};

/// An LSTM's inputs or outputs, or their gradients, batch-major and padded.
struct LstmSignals {
  Doubles sequence;  // [batch, time, inputs or directions * outputs]
  Doubles hidden;    // [directions, batch, outputs]
  Doubles cell;      // [directions, batch, hidden]
};

class LstmRun {
 public:
  LstmRun(const LstmLayer& layer, std::size_t time, std::vector<int> lengths);

  /// The forward pass. The outputs' padding is set to `fill`.
  LstmSignals forward(const Doubles& weights, const LstmSignals& in, double fill);
  /// The inputs' gradient has NaN in its padding, about which cuDNN promises nothing.
  LstmSignals backward_data(const Doubles& weights, const LstmSignals& dout);
  /// The weights' gradient. Call it after `backward_data`.
  Doubles backward_weights() const;

 private:
  struct Step {
    std::size_t frame;  // row * time + t
    Doubles x;
    Doubles previous_hidden;
    Doubles previous_cell;
    Doubles gates;  // [4, hidden]: input, forget, candidate, output
    Doubles cell;
    Doubles unprojected;
    Doubles dsums;  // the gradient of the gates' pre-activations
    Doubles doutput;
  };

  // Rounds to the layer's type, in which cuDNN stores every intermediate: GEMM outputs, gates, the cell and
  // gradients.
  double stored(double value) const {
    return layer_.format == Format::bf16 ? rounded(value, Format::bf16) : value;
  }
  Doubles advance(const Doubles& weights, std::size_t direction, Step& step) const;
  void step_backward(const Doubles& weights, std::size_t direction, Step& step, Doubles& dhidden,
                     Doubles& dcell, double* dx) const;

  LstmLayer layer_;
  std::size_t time_;
  std::vector<int> lengths_;
  std::vector<std::vector<Step>> steps_;  // indexed by direction, then utterance
};

}  // namespace asr::sim
