#include "asr/kernels/batch_norm.h"

#include "cuda/column_sums.cuh"
#include "cuda/steps.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

struct DeviceBatchNorm {
  explicit DeviceBatchNorm(const FrozenBatchNorm& op)
      : activation{op.function, op.ceiling},
        epsilon(op.epsilon),
        bias(op.bias),
        mean(op.mean),
        variance(op.variance),
        scale(op.scale),
        shift(op.shift) {}

  template <int N>
  __device__ Pack<N> inverse_deviation(Place<N> column) const {
    return each([added = epsilon](float own) { return ptx::reciprocal(sqrtf(own + added)); },
                column.load(variance));
  }

  // The bias and the mean may nearly cancel, so they are combined before x is added.
  template <int N>
  __device__ Pack<N> centred(Pack<N> x, Place<N> column) const {
    return bias != nullptr ? x + (column.load(bias) - column.load(mean)) : x - column.load(mean);
  }

  DeviceActivation activation;
  float epsilon;
  const float* bias;
  const float* mean;
  const float* variance;
  const float* scale;
  const float* shift;
};

struct NormalizeChannels {
  DeviceBatchNorm op;
  InputView x;
  OutputView y;

  __device__ void operator()(const auto& frame) const {
    frame.for_each([&](auto at) {
      const auto standard = op.centred(at.load(x), at.column) * op.inverse_deviation(at.column);
      at.write(y, op.activation.values((standard * at.column.load(op.scale)) + at.column.load(op.shift)));
    });
  }
};

// Returns each pack's contributions to the gradients of the bias, the scale and the shift.
struct NormalizeChannelsBackward {
  DeviceBatchNorm op;
  InputView x;
  InputView dy;
  OutputView dx;

  template <int N>
  __device__ std::array<Pack<N>, 3> operator()(const Frame<N>& /*frame*/, FramePlace<N> at) const {
    const Pack<N> upstream = at.load(dy);
    const Pack<N> inverse = op.inverse_deviation(at.column);
    const Pack<N> standard = op.centred(at.load(x), at.column) * inverse;
    const Pack<N> scale = at.column.load(op.scale);
    const Pack<N> slopes = upstream * op.activation.slopes((standard * scale) + at.column.load(op.shift));
    const Pack<N> dinput = slopes * scale * inverse;
    if (dx) at.write(dx, dinput);
    return {dinput, slopes * standard, slopes};
  }
};

Index channel_bytes(const FrozenBatchNorm& op) {
  return op.width * bytes_of(op.bias, op.mean, op.variance, op.scale, op.shift);
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const FrozenBatchNormForward& args) {
  const FrozenBatchNorm& op = args.op;
  cuda::for_each_frame<8>(gpu, op.frames, op.width, args.y,
                          {cuda::bytes_of(args.x, args.y), 0, cuda::channel_bytes(op)},
                          {{args.x.data, args.y.data, op.bias, op.mean, op.variance, op.scale, op.shift}, {}},
                          cuda::NormalizeChannels{cuda::DeviceBatchNorm(op), args.x, args.y});
}

void run(cuda::Gpu& gpu, const FrozenBatchNormBackward& args) {
  const FrozenBatchNorm& op = args.op;
  cuda::for_each_column(
      gpu, op.frames, op.width, args.dx,
      {cuda::bytes_of(args.x, args.dy, args.dx), 0, cuda::channel_bytes(op)},
      {{args.x.data, args.dy.data, args.dx.data, op.bias, op.mean, op.variance, op.scale, op.shift}, {}},
      cuda::NormalizeChannelsBackward{cuda::DeviceBatchNorm(op), args.x, args.dy, args.dx},
      cuda::ColumnSums<3>{{args.dbias, args.dscale, args.dshift}, op.width, args.pending});
}

}  // namespace asr::kernels
