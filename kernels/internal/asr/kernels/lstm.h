#pragma once

#include <memory>

#include "asr/kernels/launch.h"
#include "asr/kernels/weight_view.h"

namespace asr::kernels {

struct LstmShape {
  Frames frames;
  Index inputs;
  Index hidden;
  Index projection;  // 0 for none
  Index directions;  // the second runs from each utterance's own last frame to its first

  /// The width of one direction's output and recurrent state.
  Index outputs() const { return projection > 0 ? projection : hidden; }
};

/// The canonical layout: gates i, f, g, o, and one bias.
template <class Float>
struct LstmWeights {
  Float* input;       // [directions, 4 * hidden, inputs]
  Float* recurrent;   // [directions, 4 * hidden, outputs]
  Float* bias;        // [directions, 4 * hidden]
  Float* projection;  // [directions, projection, hidden], or null
};

/// Null stands for zeros in an input, and for "not wanted" in an output.
template <class Float>
struct LstmState {
  Float* hidden = nullptr;  // [directions, batch, outputs]
  Float* cell = nullptr;    // [directions, batch, hidden]
};

/// What one forward pass keeps for its one backward pass, in a form that only the device knows.
using LstmReserve = std::shared_ptr<void>;

struct LstmForward {
  LstmShape shape;
  const float* x;  // [batch, time, inputs]
  LstmWeights<const float> weights;
  LstmState<const float> initial;
  float* y;  // [batch, time, directions * outputs]
  LstmState<float> last;
  LstmReserve* reserve;               // null for inference
  PreparedForms* prepared = nullptr;  // of all the weights; null unless they are kept
};

/// x, y and the initial state are the forward pass's, unchanged. The CPU has its own copies; cuDNN reads
/// these.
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
