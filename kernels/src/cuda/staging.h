#pragma once

// cuBLAS and cuDNN know nothing of our padding or our f32 master weights. So their f32 operands are "staged":
// copied, in one pass, to the matmul type with zeros in the padding. Their results are copied back
// ("unstaged").

#include <vector>

#include "asr/kernels/pointwise.h"
#include "asr/kernels/weight_view.h"
#include "cuda/gpu.h"

namespace asr::kernels::cuda {

/// Where a [batch, time, width] array lies within its staged copy. Anything beyond the staged copy's bounds
/// is left out.
struct Placement {
  Frames frames;  // null lengths mean that there is no padding
  Index width;
  Index staged_time = frames.time;
  Index staged_width = width;
  Index time_offset = 0;
  Index column_offset = 0;

  Shape staged_shape() const { return {frames.batch, staged_time, staged_width}; }
};

Tensor stage(const Gpu& gpu, const Placement& placement, InputView values, DType type);
/// The weights in the matmul type: the caller's own array if it has that type, and otherwise a converted
/// copy.
Tensor stage_weights(const Gpu& gpu, Index count, const WeightView& weights);

/// values = staged + bias. The two arrays may be the same.
void unstage(const Gpu& gpu, const Placement& placement, InputView staged, OutputView values, Bias bias = {});
/// values += staged, over the unpadded frames.
inline void add_staged(const Gpu& gpu, const Placement& placement, InputView staged, float* values) {
  unstage(gpu, placement, staged, OutputView::adding_to(values));
}

/// Adds dy to dbias [period], summed over the unpadded frames and the bias's repeats in each. Does nothing if
/// dbias is null.
void add_bias_gradient(const Gpu& gpu, const Frames& frames, Index width, InputView dy, Index period,
                       float* dbias);

/// A contiguous run of f32 weights, and its offset in cuDNN's flat weight buffer.
struct Segment {
  float* values;  // null for zeros, or for a gradient that is not wanted
  Index offset;
  Index count;
};
/// Copy segments into the flat buffer, or add from it. Each takes one launch, for up to 34 segments.
void gather_segments(const Gpu& gpu, const std::vector<Segment>& segments, const Tensor& flat);
void add_from_segments(const Gpu& gpu, const std::vector<Segment>& segments, const Tensor& flat);

/// Wraps memory in a Tensor that does not own it. The caller keeps it alive.
Tensor borrow(const Gpu& gpu, InputView values, Index count);

}  // namespace asr::kernels::cuda
