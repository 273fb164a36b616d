#pragma once

#include <string>

#include "asr/core/sequence.h"
#include "asr/layers/parameters.h"

namespace asr {

/// The layout on every device: gates i, f, g, o, and one bias. `outputs` is `hidden` unless there is a
/// projection.
struct LstmWeights {
  Tensor input;       ///< [directions, 4 * hidden, inputs]
  Tensor recurrent;   ///< [directions, 4 * hidden, outputs]
  Tensor bias;        ///< [directions, 4 * hidden]
  Tensor projection;  ///< [directions, outputs, hidden], or undefined
};

/// Undefined tensors stand for zeros.
struct LstmState {
  Tensor hidden;  ///< [directions, batch, outputs]
  Tensor cell;    ///< [directions, batch, hidden]
};

struct LstmResult {
  Sequence output;  ///< [batch, time, directions * outputs], the forward direction first
  LstmState last;   ///< Each utterance's state at its own end, to carry into the next call.
};

/// A second direction starts at each utterance's own last frame.
LstmResult lstm(Context& ctx, const Sequence& x, const LstmWeights& weights, const LstmState& initial = {});

struct LstmOptions {
  Index hidden = 0;
  bool bidirectional = false;
  Index projection = 0;   ///< 0 for none
  float forget_bias = 0;  ///< Added to the forget gates' initial biases.
};

class Lstm {
 public:
  Lstm(Parameters& parameters, const std::string& name, Index inputs, const LstmOptions& options);

  LstmResult operator()(Context& ctx, const Sequence& x, const LstmState& initial = {}) const;

 private:
  const Weight* input_;
  const Weight* recurrent_;
  const Weight* bias_;
  const Weight* projection_ = nullptr;
};

}  // namespace asr
