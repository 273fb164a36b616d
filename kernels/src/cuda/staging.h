#pragma once

// cuBLAS and cuDNN know nothing of our padding or our f32 master copies. So their f32 operands are staged:
// copied, in one pass, to the operand type with zeros wherever no real frame lies. Their results are staged
// back.

#include <vector>

#include "asr/kernels/pointwise.h"
#include "asr/kernels/weight_view.h"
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

Tensor stage(const Gpu& gpu, const Placement& placement, InputView values, DType type);
/// Weights in the operand type: the caller's own if they have it, and otherwise a copy.
Tensor stage_weights(const Gpu& gpu, Index count, const WeightView& weights);

/// Writes staged + bias to the values. It may work in place.
void unstage(const Gpu& gpu, const Placement& placement, InputView staged, OutputView values, Bias bias = {});
/// values += staged, over the real frames.
inline void add_staged(const Gpu& gpu, const Placement& placement, InputView staged, float* values) {
  unstage(gpu, placement, staged, OutputView::adding_to(values));
}

/// dbias [period] += dy, over the real frames and the periods in each. Null is skipped.
void add_bias_gradient(const Gpu& gpu, const Frames& frames, Index width, InputView dy, Index period,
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
Tensor borrow(const Gpu& gpu, InputView values, Index count);

}  // namespace asr::kernels::cuda
