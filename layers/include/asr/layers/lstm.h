#pragma once

#include <string>

#include "asr/core/sequence.h"
#include "asr/layers/parameters.h"

namespace asr {

/// LSTM weights, laid out alike on every device: gates in PyTorch's order (i, f, g, o), with a single bias.
/// `outputs` equals `hidden` unless there is a projection.
struct LstmWeights {
  Tensor input;       ///< [directions, 4 * hidden, inputs]
  Tensor recurrent;   ///< [directions, 4 * hidden, outputs]
  Tensor bias;        ///< [directions, 4 * hidden]
  Tensor projection;  ///< [directions, outputs, hidden]; undefined if there is no projection
};

/// An LSTM's hidden and cell states. An undefined tensor means zeros.
struct LstmState {
  Tensor hidden;  ///< [directions, batch, outputs]
  Tensor cell;    ///< [directions, batch, hidden]
};

struct LstmResult {
  Sequence output;  ///< [batch, time, directions * outputs], the forward direction first
  LstmState last;   ///< The state after each utterance's last frame, to pass to the next call.
};

/// One LSTM layer, bidirectional if the weights have two directions. The reverse direction starts at each
/// utterance's own last frame, not in the padding.
LstmResult lstm(Context& ctx, const Sequence& x, const LstmWeights& weights, const LstmState& initial = {});

struct LstmOptions {
  Index hidden = 0;
  bool bidirectional = false;
  Index projection = 0;   ///< The size of the output projection (PyTorch's proj_size); 0 for none.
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
