#pragma once

// cuBLAS and cuDNN know nothing of our padding or our f32 master copies. So their operands are staged:
// copied, in one pass, to the operand type with zeros wherever no real frame lies. Their results are staged
// back.

#include <vector>

#include "cuda/gpu.h"

namespace asr::kernels::cuda {

/// Where a [batch, time, width] array lies in a staged one. What falls beyond the staged one is left out.
struct Placement {
  Frames frames;  // null lengths make every frame real
  Index width;
  Index staged_time = frames.time;
  Index staged_width = width;
  Index time_offset = 0;
  Index column_offset = 0;

  Shape staged_shape() const { return {frames.batch, staged_time, staged_width}; }
};

Tensor stage(const Gpu& gpu, const Placement& placement, const float* values, DType type);
/// Weights in the operand type. Aligned f32 ones are borrowed.
Tensor stage_weights(const Gpu& gpu, Index count, const float* weights);

/// [period], repeated along a frame; or null.
struct Bias {
  const float* values = nullptr;
  Index period = 1;
};

/// values = staged + bias, with zeros in the padding. It may work in place.
void unstage(const Gpu& gpu, const Placement& placement, const Tensor& staged, float* values, Bias bias = {});
/// values += staged, over the real frames.
void add_staged(const Gpu& gpu, const Placement& placement, const Tensor& staged, float* values);

/// dbias [period] += dy, over the real frames and the periods in each. Null is skipped.
void add_bias_gradient(const Gpu& gpu, const Frames& frames, Index width, const float* dy, Index period,
                       float* dbias);

/// A run of f32 weights, and its offset in a library's own flat buffer.
struct Segment {
  float* values;  // null for zeros, or for a gradient that is not wanted
  Index offset;
  Index count;
};
/// One launch for all the segments, of which there may be 34.
void gather_segments(const Gpu& gpu, const std::vector<Segment>& segments, const Tensor& flat);
void add_from_segments(const Gpu& gpu, const std::vector<Segment>& segments, const Tensor& flat);

/// Memory that its caller keeps alive.
Tensor borrow(const Gpu& gpu, const float* values, Index count);

}  // namespace asr::kernels::cuda
