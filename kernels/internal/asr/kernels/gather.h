#pragma once

#include "asr/kernels/launch.h"

namespace asr::kernels {

/// Gathers rows: y[i] = x[sources[i]], or zeros if sources[i] is -1.
struct GatherForward {
  Index rows;
  Index width;
  const std::int32_t* sources;  // [rows]
  const float* x;               // [any, width]
  float* y;                     // [rows, width]
  Index x_rows = rows;          // for sizing a launch, if x has fewer rows than y
};

/// Gathers rows of an int8 matrix as f32, on the CPU: y[i] = x[sources[i]].
struct GatherInt8 {
  Index rows;
  const std::int32_t* sources;  // [rows]
  const Tensor& x;
  float* y;
};

/// The gradient of a gather, as a deterministic scatter-add: dx[targets[i]] += dy[readers[j]], for j in
/// [bounds[i], bounds[i + 1]) in order. The targets must be distinct.
struct GatherBackward {
  Index count;
  Index width;
  const std::int32_t* targets;  // [count]
  const std::int32_t* bounds;   // [count + 1]
  const std::int32_t* readers;
  const float* dy;
  float* dx;
};

void run(cpu::Team& team, const GatherForward& args);
void run(cpu::Team& team, const GatherInt8& args);
void run(cpu::Team& team, const GatherBackward& args);
void run(cuda::Gpu& gpu, const GatherForward& args);
void run(cuda::Gpu& gpu, const GatherBackward& args);

}  // namespace asr::kernels
