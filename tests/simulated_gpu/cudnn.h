#pragma once

#include <cudnn.h>

#include "simulated_gpu/arrays.h"
#include "simulated_gpu/stand_ins.h"

struct cudnnContext : asr::sim::Handle {  // NOLINT(readability-identifier-naming): cuDNN's name
  /// Takes device memory at first use, as the real cuDNN does to load its kernels. False if there is no room.
  bool load_kernels();

  bool loaded = false;
};

namespace asr::sim {

/// Aborts unless a call of one of the real cuDNN's descriptor getters succeeded.
void demand_read(cudnnStatus_t status);
/// Only FMA math keeps f32 operands from being rounded to TF32.
Format format_of(cudnnDataType_t type, cudnnMathType_t math);

}  // namespace asr::sim
