#pragma once

// One utterance's LSTM units at one frame.

#include "asr/core/shape.h"

namespace asr::kernels {

struct CellForward {
  Index hidden;
  float* gates;          // [4, hidden]: their sums, which they replace
  float* cell;           // [hidden], updated
  float* previous_cell;  // [hidden]: a copy from before the update
  float* output;         // [hidden]
};

struct CellBackward {
  Index hidden;
  const float* gates;
  const float* previous_cell;
  const float* doutput;
  float* dcell;  // updated
  float* dsums;  // [4, hidden]
  float* dbias;  // += dsums
};

void run(const CellForward& args);
void run(const CellBackward& args);

}  // namespace asr::kernels
