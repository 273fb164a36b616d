#include "cuda/staging.h"

#include "asr/core/weight_cache.h"
#include "cuda/column_sums.cuh"
#include "cuda/elements.cuh"

namespace asr::kernels::cuda {
namespace {

// Runs over the staged frames.
template <class T>
struct Stage {
  DeviceFrames frames;
  Index width;
  Index time_offset;
  Index column_offset;
  const float* values;
  T* staged;

  template <int N>
  __device__ void operator()(const Frame<N>& frame) const {
    const Index time = frame.time - time_offset;
    const bool real = time >= 0 && time < frames.length(frame.utterance);
    const Index start = ((frame.utterance * frames.time) + time) * width;
    frame.for_each([&](auto at) {
      const Index column = at.column.offset - column_offset;
      at.store(staged,
               real && column >= 0 && column < width ? Place<N>{start + column}.load(values) : Pack<N>{});
    });
  }
};

// Runs over the real frames.
template <class T>
struct Unstage {
  Index staged_time;
  Index staged_width;
  Index time_offset;
  Index column_offset;
  const T* staged;
  Bias bias;
  bool accumulate;
  float* values;

  template <int N>
  __device__ void operator()(const Frame<N>& frame) const {
    const Index time = frame.time + time_offset;
    const Index start = ((frame.utterance * staged_time) + time) * staged_width;
    frame.for_each([&](auto at) {
      const Index column = at.column.offset + column_offset;
      Pack<N> pack =
          time < staged_time && column < staged_width ? Place<N>{start + column}.load(staged) : Pack<N>{};
      if (bias.values != nullptr) {
        pack = pack +
               Place<N>{static_cast<unsigned>(at.column.offset) % static_cast<unsigned>(bias.period)}.load(
                   bias.values);
      }
      at.store(values, accumulate ? pack + at.load(values) : pack);
    });
  }
};

void write_back(const Gpu& gpu, const Placement& where, const Tensor& staged, Bias bias, bool accumulate,
                float* values) {
  const Index period = bias.values != nullptr ? bias.period : 0;
  with_elements(staged, [&]<class T>(T* from) {
    for_each_frame(gpu, where.frames, where.width, accumulate ? nullptr : values,
                   {bytes_of(from) + (accumulate ? 8 : 4)},
                   {{from, bias.values, values}, {where.staged_width, where.column_offset, period}},
                   Unstage<T>{where.staged_time, where.staged_width, where.time_offset, where.column_offset,
                              from, bias, accumulate, values});
  });
}

// For each of two directions: four gates' two matrices and two biases, and the projection.
using SegmentTable = std::array<Segment, 34>;

// blockIdx.y is the segment.
template <int N, bool gather, class T>
__global__ void __launch_bounds__(block_size)
    segments_kernel(const __grid_constant__ SegmentTable segments, T* flat) {
  const Segment& segment = segments[blockIdx.y];
  for (Index i = ((Index{blockIdx.x} * block_size) + threadIdx.x) * N; i < segment.count;
       i += Index{gridDim.x} * block_size * N) {
    const Place<N> own{i};
    const Place<N> in_flat{segment.offset + i};
    if constexpr (gather) {
      in_flat.store(flat, segment.values != nullptr ? own.load(segment.values) : Pack<N>{});
    } else if (segment.values != nullptr) {
      own.add(segment.values, in_flat.load(flat));
    }
  }
}

template <bool gather>
void move_segments(const Gpu& gpu, const std::vector<Segment>& segments, const Tensor& flat) {
  SegmentTable table{};
  Index longest = 0;
  Index bytes = 0;
  Index low_bits = 0;  // of every count, offset and address, in elements
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const Segment& segment = table.at(i) = segments[i];
    longest = std::max(longest, segment.count);
    const auto in_flat = static_cast<Index>(size_of(flat.dtype()));
    bytes += segment.count * (segment.values != nullptr ? in_flat + (gather ? 4 : 8) : gather * in_flat);
    low_bits |= segment.count | segment.offset |
                static_cast<Index>(reinterpret_cast<std::uintptr_t>(segment.values) / sizeof(float));
  }
  const dim3 grid(blocks_for(longest, Index{16} * block_size), segments.size());
  with_elements(flat, [&]<class T>(T* elements) {
    with_lanes(low_bits, {{elements}}, [&](auto lanes) {
      launch_kernel(gpu, segments_kernel<decltype(lanes)::value, gather, T>, {{bytes}, grid}, table,
                    elements);
    });
  });
}

}  // namespace

Tensor stage(const Gpu& gpu, const Placement& placement, const float* values, DType type) {
  Tensor staged = gpu.scratch(placement.staged_shape(), type);
  with_elements(staged, [&]<class T>(T* to) {
    for_each_frame(gpu, {placement.frames.batch, placement.staged_time}, placement.staged_width, nullptr,
                   {bytes_of(to), 0, bytes_of(placement.frames, placement.width, {4})},
                   {{values, to}, {placement.width, placement.column_offset}},
                   Stage<T>{placement.frames, placement.width, placement.time_offset, placement.column_offset,
                            values, to});
  });
  return staged;
}

Tensor stage_weights(const Gpu& gpu, Index count, const float* weights) {
  if (gpu.operand_type() == DType::f32 && reinterpret_cast<std::uintptr_t>(weights) % 16 == 0)
    return borrow(gpu, weights, count);
  return WeightCache::find(gpu.context(), weights, count, [&] {
    Tensor staged = gpu.scratch({count}, gpu.operand_type());
    gather_segments(gpu, {{const_cast<float*>(weights), 0, count}}, staged);
    return staged;
  });
}

void unstage(const Gpu& gpu, const Placement& placement, const Tensor& staged, float* values, Bias bias) {
  write_back(gpu, placement, staged, bias, false, values);
}

void add_staged(const Gpu& gpu, const Placement& placement, const Tensor& staged, float* values) {
  write_back(gpu, placement, staged, {}, true, values);
}

void add_bias_gradient(const Gpu& gpu, const Frames& frames, Index width, const float* dy, Index period,
                       float* dbias) {
  add_column_sums<1>(gpu, frames, width, period, {4}, {{dy}}, OwnTerms<float>{dy}, {dbias});
}

void gather_segments(const Gpu& gpu, const std::vector<Segment>& segments, const Tensor& flat) {
  move_segments<true>(gpu, segments, flat);
}

void add_from_segments(const Gpu& gpu, const std::vector<Segment>& segments, const Tensor& flat) {
  move_segments<false>(gpu, segments, flat);
}

Tensor borrow(const Gpu& gpu, const float* values, Index count) {
  return Tensor::borrow({std::shared_ptr<void>(), const_cast<float*>(values)}, {count}, DType::f32,
                        gpu.context().device());
}

}  // namespace asr::kernels::cuda
