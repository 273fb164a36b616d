// Depthwise convolution, tiled in shared memory. Block (x, y) takes 64 frames of one utterance and 64
// channels. Threads move packs of eight channels between global and shared memory; in between, each slides
// its channel's taps over 16 frames. Taps are padded with zeros to `Taps`.

#include "asr/kernels/fused.h"
#include "cuda/column_sums.cuh"
#include "cuda/math.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

constexpr int depthwise_side = 64;  // a tile's size in both frames and channels
constexpr int depthwise_groups = block_size / depthwise_side;
constexpr int slid_frames = depthwise_side / depthwise_groups;
constexpr int packs_across = depthwise_side / 8;
constexpr int pack_rows_at_once = block_size / packs_across;

struct DeviceDepthwise {
  explicit DeviceDepthwise(const Depthwise& op)
      : input(op.shape.input),
        output(op.shape.output),
        channels(op.shape.groups),
        taps(extent(op.shape.time.kernel)),
        pad_before(extent(op.shape.time.pad_before)),
        gated(op.gated),
        x(op.x),
        x_bias(op.x_bias),
        weight(op.weight) {}

  DeviceFrames input;
  DeviceFrames output;
  Index channels;
  int taps;
  int pad_before;
  bool gated;
  InputView x;
  const float* x_bias;
  const float* weight;
};

struct GatedPack {
  Pack<8> values;
  Pack<8> gates;  // the GLU's gates, after the sigmoid
};

struct DepthwiseBlock {
  __device__ DepthwiseBlock(const DeviceDepthwise& all, const DeviceFrames& owned)
      : op(all),
        utterance(blockIdx.x / tiles_in(owned)),
        first(Index{blockIdx.x % tiles_in(owned)} * depthwise_side) {}

  __device__ static unsigned tiles_in(const DeviceFrames& owned) {
    return (static_cast<unsigned>(owned.time) + depthwise_side - 1) / depthwise_side;
  }
  __device__ static Index first_channel() { return Index{blockIdx.y} * depthwise_side; }
  __device__ static int pack_column() { return static_cast<int>(threadIdx.x % packs_across) * 8; }
  __device__ static Index pack_channel() { return first_channel() + pack_column(); }
  __device__ static int slid_column() { return static_cast<int>(threadIdx.x % depthwise_side); }
  __device__ static int slid_group() { return static_cast<int>(threadIdx.x / depthwise_side); }

  // The index, in a shared [rows, 64] tile, of this thread's channel at frame `row` of its 16 frames.
  __device__ static int slid(int row) {
    return (((slid_group() * slid_frames) + row) * depthwise_side) + slid_column();
  }

  // Calls `body(in_tile, time)` for each 8-channel vector that this thread moves, in a tile that starts at
  // frame `top`.
  template <class Body>
  __device__ void for_each_pack(int rows, Index top, Body body) const {
    for (int row = static_cast<int>(threadIdx.x / packs_across); row < rows; row += pack_rows_at_once)
      body(Place<8>{(row * depthwise_side) + pack_column()}, top + row);
  }

  __device__ bool is_real(const DeviceFrames& frames, Index time) const {
    return pack_channel() < op.channels && time >= 0 && time < frames.length(utterance);
  }
  __device__ bool exists(const DeviceFrames& frames, Index time) const {
    return pack_channel() < op.channels && time < frames.time;
  }
  __device__ Place<8> in_output(Index time) const {
    return {(((utterance * op.output.time) + time) * op.channels) + pack_channel()};
  }
  // The position of this thread's pack in x. `part` 0 is the values, and 1 is the GLU's gates.
  __device__ Place<8> in_input(Index time, int part = 0) const {
    return {(((((utterance * op.input.time) + time) * (op.gated ? 2 : 1)) + part) * op.channels) +
            pack_channel()};
  }

  __device__ GatedPack load_gated(Index time) const {
    GatedPack pack{in_input(time).load(op.x), in_input(time, 1).load(op.x)};
    if (op.x_bias != nullptr) {
      pack.values = pack.values + Place<8>{pack_channel()}.load(op.x_bias);
      pack.gates = pack.gates + Place<8>{op.channels + pack_channel()}.load(op.x_bias);
    }
    return {pack.values, each([](float gate) { return Sigmoid::value(gate); }, pack.gates)};
  }

  __device__ void share_input(float* tile, int rows, Index top) const {
    for_each_pack(rows, top, [&](Place<8> in_tile, Index time) {
      Pack<8> pack{};
      if (is_real(op.input, time) && op.gated) {
        const GatedPack both = load_gated(time);
        pack = both.values * both.gates;
      } else if (is_real(op.input, time)) {
        pack = in_input(time).load(op.x);
      }
      in_tile.store(tile, pack);
    });
  }

  // Loads the weights of this thread's channel. They pass through `staged`, [64, Taps + 1], so that the
  // global loads coalesce. The barrier here also publishes the input tiles.
  template <int Taps>
  __device__ std::array<float, Taps> load_weights(float* staged) const {
    for (unsigned i = threadIdx.x; i < depthwise_side * Taps; i += block_size) {
      const Index channel = first_channel() + (i / Taps);
      const auto k = static_cast<int>(i % Taps);
      staged[i + (i / Taps)] = channel < op.channels && k < op.taps ? op.weight[(channel * op.taps) + k] : 0;
    }
    __syncthreads();
    std::array<float, Taps> own;
#pragma unroll
    for (int k = 0; k < Taps; ++k) own[k] = staged[(slid_column() * (Taps + 1)) + k];
    return own;
  }

  const DeviceDepthwise& op;
  Index utterance;
  Index first;
};

// The convolution's inner loop: calls `body(i, k, value)` for each of the thread's frames i and each tap k,
// with the value in row i + k of the tile.
template <int Taps, class Body>
__device__ __forceinline__ void slide(const float* tile, Body body) {
#pragma unroll
  for (int row = 0; row < slid_frames + Taps - 1; ++row) {
    const float value = tile[DepthwiseBlock::slid(row)];
#pragma unroll
    for (int i = 0; i < slid_frames; ++i) {
      if (row - i >= 0 && row - i < Taps) body(i, row - i, value);
    }
  }
}

template <int Taps>
__global__ void __launch_bounds__(block_size, 2)
    depthwise_kernel(DeviceDepthwise op, const float* bias, OutputView y) {
  const DepthwiseBlock block(op, op.output);
  auto* tile = shared_memory<float>();
  block.share_input(tile, depthwise_side + Taps - 1, block.first - op.pad_before);
  const std::array<float, Taps> weights =
      block.load_weights<Taps>(tile + (Index{depthwise_side} * (depthwise_side + Taps - 1)));
  std::array<float, slid_frames> sums{};
  slide<Taps>(tile, [&](int i, int k, float value) { sums[i] = fmaf(weights[k], value, sums[i]); });
  __syncthreads();
#pragma unroll
  for (int i = 0; i < slid_frames; ++i) tile[DepthwiseBlock::slid(i)] = sums[i];
  __syncthreads();
  block.for_each_pack(depthwise_side, block.first, [&](Place<8> in_tile, Index time) {
    if (!block.exists(op.output, time)) return;
    Pack<8> pack = in_tile.load(tile);
    if (bias != nullptr) pack = pack + Place<8>{DepthwiseBlock::pack_channel()}.load(bias);
    block.in_output(time).write(y, block.is_real(op.output, time) ? pack : Pack<8>{});
  });
}

// Backpropagates from the convolution's input to x, through the GLU if there is one. Returns this thread's
// sums of the two halves, for the bias's gradient.
__device__ std::array<Pack<8>, 2> write_input_gradient(const DepthwiseBlock& block, const float* tile,
                                                       OutputView dx) {
  const DeviceDepthwise& op = block.op;
  std::array<Pack<8>, 2> sums{};
  block.for_each_pack(depthwise_side, block.first, [&](Place<8> in_tile, Index time) {
    if (!block.exists(op.input, time)) return;
    std::array<Pack<8>, 2> halves{};
    if (block.is_real(op.input, time)) halves[0] = in_tile.load(tile);
    if (block.is_real(op.input, time) && op.gated) {
      const GatedPack both = block.load_gated(time);
      const auto slope = [](float gate) { return Sigmoid::slope_at_value(gate); };
      halves = {halves[0] * both.gates, halves[0] * both.values * each(slope, both.gates)};
    }
    if (dx) block.in_input(time).write(dx, halves[0]);
    if (dx && op.gated) block.in_input(time, 1).write(dx, halves[1]);
    sums = {sums[0] + halves[0], sums[1] + halves[1]};
  });
  return sums;
}

// Each thread block owns a tile of input frames. `partial` is [gridDim.x, channels * (taps + 2)]: the partial
// gradients of the weights, then of x's bias.
template <int Taps>
__global__ void __launch_bounds__(block_size, 1)
    depthwise_backward_kernel(DeviceDepthwise op, InputView dy, OutputView dx, float* partial) {
  const DepthwiseBlock block(op, op.input);
  auto* inputs = shared_memory<float>();
  float* upstream = inputs + (Index{depthwise_side} * depthwise_side);
  block.share_input(inputs, depthwise_side, block.first);
  block.for_each_pack(
      depthwise_side + Taps - 1, block.first + op.pad_before - (Taps - 1), [&](Place<8> in_tile, Index time) {
        in_tile.store(upstream, block.is_real(op.output, time) ? block.in_output(time).load(dy) : Pack<8>{});
      });
  const std::array<float, Taps> weights =
      block.load_weights<Taps>(upstream + (Index{depthwise_side} * (depthwise_side + Taps - 1)));

  std::array<float, slid_frames> own;
  std::array<float, slid_frames> dinputs{};
  std::array<float, Taps> dweights{};
#pragma unroll
  for (int i = 0; i < slid_frames; ++i) own[i] = inputs[DepthwiseBlock::slid(i)];
  slide<Taps>(upstream, [&](int i, int reversed, float value) {
    const int k = Taps - 1 - reversed;
    dinputs[i] = fmaf(weights[k], value, dinputs[i]);
    dweights[k] = fmaf(own[i], value, dweights[k]);
  });
#pragma unroll
  for (int i = 0; i < slid_frames; ++i) inputs[DepthwiseBlock::slid(i)] = dinputs[i];
  __syncthreads();
  const std::array<Pack<8>, 2> bias_sums = write_input_gradient(block, inputs, dx);
  __syncthreads();

  // Shared memory is [groups, 64 channels, Taps + 1] here. The odd pitch avoids bank conflicts.
  constexpr int pitch = Taps + 1;
  auto* shared = shared_memory<float>();
  float* row = partial + (Index{blockIdx.x} * op.channels * (op.taps + 2));
  const int channels =
      static_cast<int>(std::min(Index{depthwise_side}, op.channels - DepthwiseBlock::first_channel()));
#pragma unroll
  for (int k = 0; k < Taps; ++k) shared[(threadIdx.x * pitch) + k] = dweights[k];
  __syncthreads();
  for (int i = static_cast<int>(threadIdx.x); i < channels * op.taps; i += block_size) {
    float total = 0;
    for (int group = 0; group < depthwise_groups; ++group)
      total += shared[(((group * depthwise_side) + (i / op.taps)) * pitch) + (i % op.taps)];
    row[(DepthwiseBlock::first_channel() * op.taps) + i] = total;
  }
  __syncthreads();

  // Shared memory is now [2 halves, 32 rows, 64 channels], for the bias's gradient.
  for (int part = 0; part < 2; ++part)
    Place<8>{((Index{block_size} * part) + threadIdx.x) * 8}.store(shared, bias_sums[part]);
  __syncthreads();
  const int part = DepthwiseBlock::slid_group();
  if (part >= 2 || DepthwiseBlock::slid_column() >= channels) return;
  float total = 0;
  for (int i = part * pack_rows_at_once; i < (part + 1) * pack_rows_at_once; ++i)
    total += shared[(i * depthwise_side) + DepthwiseBlock::slid_column()];
  row[((op.taps + part) * op.channels) + DepthwiseBlock::first_channel() + DepthwiseBlock::slid_column()] =
      total;
}

template <class Body>
void with_padded_taps(const Depthwise& op, const Body& body) {
  if (op.shape.time.kernel <= 16) {
    body(std::integral_constant<int, 16>());
  } else {
    body(std::integral_constant<int, Depthwise::max_taps>());
  }
}

// `bytes` is the memory traffic besides that of x and the weights.
Launch depthwise_launch(const Depthwise& op, const Frames& owned, Index matmuls, Index bytes,
                        Index shared_rows) {
  const Index channels = op.shape.groups;
  const Index weights = channels * op.shape.time.kernel;
  return {{traffic_bytes(op.shape.input, (op.gated ? 2 : 1) * channels,
                         {bytes_of(op.x), 0, bytes + (4 * weights)}),
           2 * matmuls * real_frames(op.shape.output) * weights},
          {static_cast<unsigned>(extent(owned.batch * divide_up<Index>(owned.time, depthwise_side))),
           blocks_for(channels, depthwise_side)},
          block_size,
          sizeof(float) * depthwise_side * shared_rows};
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const DepthwiseForward& args) {
  using namespace cuda;
  const Frames& output = args.op.shape.output;
  const Index written = output.batch * output.time * args.op.shape.groups * bytes_of(args.y);
  with_padded_taps(args.op, [&]<int Taps>(std::integral_constant<int, Taps>) {
    launch_kernel(gpu, depthwise_kernel<Taps>,
                  depthwise_launch(args.op, output, 1, written, depthwise_side + (2 * Taps)),
                  DeviceDepthwise(args.op), args.bias, args.y);
  });
}

void run(cuda::Gpu& gpu, const DepthwiseBackward& args) {
  using namespace cuda;
  const ConvolutionShape& shape = args.op.shape;
  const Index channels = shape.groups;
  const Index weights = channels * shape.time.kernel;
  const Index rows = shape.input.batch * divide_up<Index>(shape.input.time, depthwise_side);
  const Tensor partial = gpu.scratch({rows, weights + (2 * channels)});
  const Index written =
      shape.input.batch * shape.input.time * (args.op.gated ? 2 : 1) * channels * bytes_of(args.dx);
  const Index bytes = traffic_bytes(shape.output, channels,
                                    {bytes_of(args.dy), 0, written + static_cast<Index>(partial.bytes())});
  with_padded_taps(args.op, [&]<int Taps>(std::integral_constant<int, Taps>) {
    launch_kernel(gpu, depthwise_backward_kernel<Taps>,
                  depthwise_launch(args.op, shape.input, 2, bytes, Index{2} * (depthwise_side + Taps)),
                  DeviceDepthwise(args.op), args.dy, args.dx, partial.data());
  });
  submit_sums(gpu,
              {{partial, 0, rows, partial.dim(1), weights, args.dweight},
               {partial, weights, rows, partial.dim(1), 2 * channels, args.dx_bias}},
              args.pending);
}

}  // namespace asr::kernels
