#pragma once

// The pointwise part of an LSTM (its gates and cell update), for one frame of one utterance.

#include "asr/core/shape.h"

namespace asr::kernels {

struct CellForward {
  Index hidden;
  float* gates;          // [4, hidden]: pre-activations on entry, activations on return
  float* cell;           // [hidden], updated in place
  float* previous_cell;  // [hidden]: receives the cell state from before the update
  float* output;         // [hidden]
};

struct CellBackward {
  Index hidden;
  const float* gates;
  const float* previous_cell;
  const float* doutput;
  float* dcell;  // the cell state's gradient, updated in place
  float* dsums;  // [4, hidden]: the gradient of the gates' pre-activations
  float* dbias;  // accumulates dsums
};

void run(const CellForward& args);
void run(const CellBackward& args);

}  // namespace asr::kernels
