#include "asr/kernels/group_norm.h"
#include "cuda/column_sums.cuh"
#include "cuda/staging.h"

namespace asr::kernels {
namespace cuda {
namespace {

// One utterance's frames, and its slice of the group norm's means and deviations.
struct Utterance {
  Index width;
  const float* x;
  const float* moments;

  template <int N>
  __device__ Pack<N> centred(Index row, Place<N> at) const {
    return at.load(x) - column(row, at).load(moments);
  }
  template <int N>
  __device__ Pack<N> normalized(Index row, Place<N> at) const {
    return centred(row, at) * column(row, at).load(moments + width);
  }
  template <int N>
  __device__ Place<N> column(Index row, Place<N> at) const {
    return {at.offset - (row * width)};
  }
};

struct Squares {
  Utterance own;

  template <int N>
  __device__ std::array<Pack<N>, 1> operator()(const Frame<N>& frame, Place<N> at) const {
    const Pack<N> centred = own.centred(frame.row, at);
    return {centred * centred};
  }
};

struct ShiftAndScaleTerms {
  Utterance own;
  const float* dy;

  template <int N>
  __device__ std::array<Pack<N>, 2> operator()(const Frame<N>& frame, Place<N> at) const {
    const Pack<N> upstream = at.load(dy);
    return {upstream, upstream * own.normalized(frame.row, at)};
  }
};

// Averages over each group of each utterance, which this kernel sees as one frame. Replaces the channels'
// weighted sums with their mean or, if there is an epsilon, with 1 / sqrt(mean + epsilon).
struct AverageGroups {
  const std::int32_t* lengths;
  Index stride;          // the number of floats from one utterance to the next
  const float* weights;  // a factor for each channel's sum; null means 1
  float epsilon;         // negative to return the plain mean
  float* sums;

  __device__ void operator()(const auto& frame) const {
    float* own = sums + (frame.utterance * stride) + (frame.time * frame.width);
    const float total = frame.sum([&](auto at) {
      const auto terms = at.column.load(own);
      return weights != nullptr ? terms * at.column.load(weights + (frame.time * frame.width)) : terms;
    });
    const float count =
        fmaxf(static_cast<float>(lengths[frame.utterance]), 1) * static_cast<float>(frame.width);
    const float result = epsilon < 0 ? total / count : 1 / sqrtf((total / count) + epsilon);
    frame.for_each(
        [&](auto at) { at.column.store(own, each([=](float) { return result; }, at.column.load(own))); });
  }
};

// Turns per-channel sums into per-group means, in place. `sums` is one half of a [batch, 2, width] array.
void average_groups(const Gpu& gpu, const GroupNormShape& shape, float* sums, const float* weights,
                    float epsilon = -1) {
  for_each_frame(gpu, {shape.frames.batch, shape.groups}, shape.width / shape.groups, nullptr, {8},
                 {{sums, weights}},
                 AverageGroups{shape.frames.lengths, 2 * shape.width, weights, epsilon, sums});
}

// Calls `body(frames, offset, own)` for each utterance, as a batch of one. `own` is its offset in the
// `moments` array.
template <class Body>
void for_each_utterance(const GroupNormShape& shape, const Body& body) {
  for (Index i = 0; i < shape.frames.batch; ++i)
    body(Frames{1, shape.frames.host_lengths[i]}, i * shape.frames.time * shape.width, 2 * i * shape.width);
}

struct NormalizeGroups {
  const float* x;
  const float* scale;
  const float* shift;
  const float* moments;
  float* y;

  __device__ void operator()(const auto& frame) const {
    const Utterance own{frame.width, x, moments + (2 * frame.utterance * frame.width)};
    frame.for_each([&](auto at) {
      at.store(y, (own.normalized(frame.row, at) * at.column.load(scale)) + at.column.load(shift));
    });
  }
};

// With n the normalised input and g = dy * scale: dx += (g - mean(g) - n * mean(g * n)) / deviation.
struct NormalizeGroupsBackward {
  const float* x;
  const float* scale;
  const float* moments;
  const float* means;  // mean(g), then mean(g * n)
  const float* dy;
  float* dx;

  __device__ void operator()(const auto& frame) const {
    const Index first = 2 * frame.utterance * frame.width;
    const Utterance own{frame.width, x, moments + first};
    frame.for_each([&](auto at) {
      const auto centre = at.column.load(means + first) +
                          (own.normalized(frame.row, at) * at.column.load(means + first + frame.width));
      at.add(dx,
             ((at.load(dy) * at.column.load(scale)) - centre) * at.column.load(own.moments + frame.width));
    });
  }
};

struct AddUtterances {
  Index batch;
  Index width;
  const float* sums;  // [batch, 2, width]
  float* dshift;
  float* dscale;

  __device__ void operator()(Place<1> at) const {
    for (Index i = 0; i < batch; ++i) {
      if (dshift != nullptr) at.add(dshift, at.load(sums + (2 * i * width)));
      if (dscale != nullptr) at.add(dscale, at.load(sums + (((2 * i) + 1) * width)));
    }
  }
};

void group_norm_forward(const Gpu& gpu, const GroupNormForward& args) {
  const GroupNormShape& shape = args.shape;
  const Index width = shape.width;
  const Access access{{args.x, args.moments}};
  borrow(gpu, args.moments, shape.frames.batch * 2 * width).zero(gpu.context());
  for_each_utterance(shape, [&](const Frames& frames, Index offset, Index own) {
    add_column_sums<1>(gpu, frames, width, width, {4}, access, OwnTerms{args.x + offset},
                       {args.moments + own});
  });
  average_groups(gpu, shape, args.moments, nullptr);
  for_each_utterance(shape, [&](const Frames& frames, Index offset, Index own) {
    add_column_sums<1>(gpu, frames, width, width, {4, 0, 4 * width}, access,
                       Squares{{width, args.x + offset, args.moments + own}}, {args.moments + own + width});
  });
  average_groups(gpu, shape, args.moments + width, nullptr, args.epsilon);
  for_each_frame(gpu, shape.frames, width, args.y, {8, 0, 8 * width * (shape.frames.batch + 1)},
                 {{args.x, args.scale, args.shift, args.moments, args.y}},
                 NormalizeGroups{args.x, args.scale, args.shift, args.moments, args.y});
}

void group_norm_backward(const Gpu& gpu, const GroupNormBackward& args) {
  const GroupNormShape& shape = args.shape;
  const Index width = shape.width;
  const Tensor scratch = Tensor::zeros(gpu.context(), {shape.frames.batch, 2, width});
  float* const sums = scratch.data();
  for_each_utterance(shape, [&](const Frames& frames, Index offset, Index own) {
    add_column_sums<2>(gpu, frames, width, width, {8, 0, 8 * width}, {{args.x, args.moments, args.dy}},
                       ShiftAndScaleTerms{{width, args.x + offset, args.moments + own}, args.dy + offset},
                       {sums + own, sums + own + width});
  });
  for_each_index(gpu, width, {16 + (8 * shape.frames.batch)},
                 AddUtterances{shape.frames.batch, width, sums, args.dshift, args.dscale});
  if (args.dx == nullptr) return;
  average_groups(gpu, shape, sums, args.scale);
  average_groups(gpu, shape, sums + width, args.scale);
  for_each_frame(gpu, shape.frames, width, nullptr, {16, 0, 16 * width * shape.frames.batch},
                 {{args.x, args.scale, args.moments, args.dy, args.dx}},
                 NormalizeGroupsBackward{args.x, args.scale, args.moments, sums, args.dy, args.dx});
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const GroupNormForward& args) { cuda::group_norm_forward(gpu, args); }

void run(cuda::Gpu& gpu, const GroupNormBackward& args) { cuda::group_norm_backward(gpu, args); }

}  // namespace asr::kernels
