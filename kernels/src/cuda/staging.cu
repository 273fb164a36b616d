#include "cuda/staging.h"

#include "asr/kernels/fused.h"
#include "back_ends.h"
#include "cuda/column_sums.cuh"

namespace asr::kernels::cuda {
namespace {

// Copies values into a staged (zero-padded, matmul-type) array. It is launched over the staged array's
// frames.
struct Stage {
  DeviceFrames frames;
  Index width;
  Index time_offset;
  Index column_offset;
  InputView values;
  OutputView staged;

  template <int N>
  __device__ void operator()(const Frame<N>& frame) const {
    const Index time = frame.time - time_offset;
    const bool real = time >= 0 && time < frames.length(frame.utterance);
    const Index start = ((frame.utterance * frames.time) + time) * width;
    frame.for_each([&](auto at) {
      const Index column = at.column.offset - column_offset;
      at.write(staged,
               real && column >= 0 && column < width ? Place<N>{start + column}.load(values) : Pack<N>{});
    });
  }
};

// Copies a library's staged result back. It is launched over the destination's unpadded frames.
struct Unstage {
  Index staged_time;
  Index staged_width;
  Index time_offset;
  Index column_offset;
  InputView staged;
  Bias bias;
  OutputView values;

  template <int N>
  __device__ void operator()(const Frame<N>& frame) const {
    const Index time = frame.time + time_offset;
    const Index start = ((frame.utterance * staged_time) + time) * staged_width;
    frame.for_each([&](auto at) {
      const Index column = at.column.offset + column_offset;
      Pack<N> pack =
          time < staged_time && column < staged_width ? Place<N>{start + column}.load(staged) : Pack<N>{};
      if (bias.values != nullptr) pack = pack + load_bias(bias, at.column);
      at.write(values, pack);
    });
  }
};

// Enough segments for a bidirectional LSTM. Each direction has two matrices and two biases for each of four
// gates, and a projection.
using SegmentTable = std::array<Segment, 34>;

// Copies weight segments to or from a flat buffer. blockIdx.y selects the segment.
template <int N, bool gather>
__global__ void __launch_bounds__(block_size)
    segments_kernel(const __grid_constant__ SegmentTable segments, OutputView flat) {
  const Segment& segment = segments[blockIdx.y];
  for (Index i = ((Index{blockIdx.x} * block_size) + threadIdx.x) * N; i < segment.count;
       i += Index{gridDim.x} * block_size * N) {
    const Place<N> own{i};
    const Place<N> in_flat{segment.offset + i};
    if constexpr (gather) {
      in_flat.write(flat, segment.values != nullptr ? own.load(segment.values) : Pack<N>{});
    } else if (segment.values != nullptr) {
      own.add(segment.values, in_flat.load(InputView(flat.data, flat.type)));
    }
  }
}

template <bool gather>
void move_segments(const Gpu& gpu, const std::vector<Segment>& segments, const Tensor& flat) {
  SegmentTable table{};
  Index longest = 0;
  Index bytes = 0;
  Index low_bits = 0;  // the OR of every count, offset and address (in elements), to test their alignment
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const Segment& segment = table.at(i) = segments[i];
    longest = std::max(longest, segment.count);
    const auto in_flat = static_cast<Index>(size_of(flat.dtype()));
    bytes += segment.count * (segment.values != nullptr ? in_flat + (gather ? 4 : 8) : gather * in_flat);
    low_bits |= segment.count | segment.offset |
                static_cast<Index>(reinterpret_cast<std::uintptr_t>(segment.values) / sizeof(float));
  }
  const dim3 grid(blocks_for(longest, Index{16} * block_size), segments.size());
  with_lanes(low_bits, {{flat.raw()}}, [&](auto lanes) {
    launch_kernel(gpu, segments_kernel<decltype(lanes)::value, gather>, {{bytes}, grid}, table,
                  OutputView(flat));
  });
}

}  // namespace

DType operand_type(Context& ctx) { return gpu_of(ctx).operand_type(); }

Tensor stage(const Gpu& gpu, const Placement& placement, InputView values, DType type) {
  Tensor staged = gpu.scratch(placement.staged_shape(), type);
  const Index read = traffic_bytes(placement.frames, placement.width, {bytes_of(values)});
  for_each_frame<8>(gpu, {placement.frames.batch, placement.staged_time}, placement.staged_width, nullptr,
                    {bytes_of(OutputView(staged)), 0, read},
                    {{values.data}, {placement.width, placement.column_offset}},
                    Stage{placement.frames, placement.width, placement.time_offset, placement.column_offset,
                          values, staged});
  return staged;
}

Tensor stage_weights(const Gpu& gpu, Index count, const WeightView& weights) {
  const DType type = gpu.operand_type();
  if (weights.values.type == type && is_aligned(weights.values.data))
    return borrow(gpu, weights.values, count);
  if (weights.bf16_copy != nullptr && type == DType::bf16)
    return borrow(gpu, {weights.bf16_copy, type}, count);
  return PreparedForms::find(weights.prepared, gpu.context(), weights.values.data, count, [&] {
    Tensor staged = gpu.scratch({count}, type);
    gather_segments(gpu, {{const_cast<float*>(weights.values.f32()), 0, count}}, staged);
    return staged;
  });
}

void unstage(const Gpu& gpu, const Placement& placement, InputView staged, OutputView values, Bias bias) {
  for_each_frame<8>(gpu, placement.frames, placement.width, values,
                    {bytes_of(staged, values), 0, bias_bytes(bias)},
                    {{staged.data, bias.values, values.data},
                     {placement.staged_width, placement.column_offset, bias.period}},
                    Unstage{placement.staged_time, placement.staged_width, placement.time_offset,
                            placement.column_offset, staged, bias, values});
}

void add_bias_gradient(const Gpu& gpu, const Frames& frames, Index width, InputView dy, Index period,
                       float* dbias) {
  add_column_sums<1>(gpu, frames, width, period, {bytes_of(dy)}, {{dy.data}}, OwnTerms{dy}, {dbias});
}

void gather_segments(const Gpu& gpu, const std::vector<Segment>& segments, const Tensor& flat) {
  move_segments<true>(gpu, segments, flat);
}

void add_from_segments(const Gpu& gpu, const std::vector<Segment>& segments, const Tensor& flat) {
  move_segments<false>(gpu, segments, flat);
}

Tensor borrow(const Gpu& gpu, InputView values, Index count) {
  return Tensor::borrow({std::shared_ptr<void>(), const_cast<void*>(values.data)}, {count}, values.type,
                        gpu.context().device());
}

}  // namespace asr::kernels::cuda

void asr::kernels::run(cuda::Gpu& gpu, const Convert& args) {
  unstage(gpu, {args.frames, args.width}, args.x, args.y);
}
