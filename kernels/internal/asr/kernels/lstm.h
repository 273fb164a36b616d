#pragma once

#include <memory>

#include "asr/kernels/launch.h"
#include "asr/kernels/weight_view.h"

namespace asr::kernels {

struct LstmShape {
  Frames frames;
  Index inputs;
  Index hidden;
  Index projection;  // the size of the output projection; 0 if there is none
  Index directions;  // 1 or 2; the second runs from each utterance's own last frame to its first

  /// The width of one direction's output and recurrent state.
  Index outputs() const { return projection > 0 ? projection : hidden; }
};

/// LSTM weights, laid out alike on every device: gates in PyTorch's order (i, f, g, o), with a single bias.
template <class Float>
struct LstmWeights {
  Float* input;       // [directions, 4 * hidden, inputs]
  Float* recurrent;   // [directions, 4 * hidden, outputs]
  Float* bias;        // [directions, 4 * hidden]
  Float* projection;  // [directions, projection, hidden]; null if there is no projection
};

/// An LSTM's hidden and cell states. A null input means zeros, and a null output is not written.
template <class Float>
struct LstmState {
  Float* hidden = nullptr;  // [directions, batch, outputs]
  Float* cell = nullptr;    // [directions, batch, hidden]
};

/// The activations that one LSTM forward pass saves for its backward pass, like cuDNN's reserve space. The
/// layout is private to each back end.
using LstmReserve = std::shared_ptr<void>;

struct LstmForward {
  LstmShape shape;
  const float* x;  // [batch, time, inputs]
  LstmWeights<const float> weights;
  LstmState<const float> initial;
  float* y;  // [batch, time, directions * outputs]
  LstmState<float> last;
  LstmReserve* reserve;               // null for inference, which saves no activations
  PreparedForms* prepared = nullptr;  // caches the packed form of all the weights; null to pack at every call
  // On the CPU, either of these int8 matrices may take the place of its floats in `weights`.
  InputView int8_input;
  InputView int8_recurrent;
};

/// x, y and the initial state must be unchanged since the forward pass: cuDNN reads them again. The CPU uses
/// its own copies.
struct LstmBackward {
  LstmShape shape;
  const float* x;
  LstmWeights<const float> weights;
  LstmState<const float> initial;
  const float* y;
  const LstmReserve* reserve;
  const float* dy;
  LstmState<const float> dlast;
  OutputView dx;
  LstmWeights<float> dweights;
  LstmState<float> dinitial;
};

void run(cpu::Team& team, const LstmForward& args);
void run(cpu::Team& team, const LstmBackward& args);
void run(cuda::Gpu& gpu, const LstmForward& args);
void run(cuda::Gpu& gpu, const LstmBackward& args);

}  // namespace asr::kernels
