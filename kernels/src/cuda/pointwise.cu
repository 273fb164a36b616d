#include "asr/kernels/pointwise.h"

#include "cuda/column_sums.cuh"
#include "cuda/steps.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

struct Activate {
  DeviceSteps steps;
  InputView x;
  const float* residual;
  OutputView y;

  __device__ void operator()(const auto& frame) const {
    const FrameMask mask = steps.mask_of(frame);
    frame.for_each([&](auto at) {
      const auto kept =
          steps.dropped(steps.activation.values(steps.biased(at.load(x), at.column)), mask, at.column);
      at.write(y, residual != nullptr ? at.load(residual) + kept : kept);
    });
  }
};

// The pointwise backward pass. It returns each pack's contribution to the bias's gradient.
struct ActivateBackward {
  DeviceSteps steps;
  InputView x;
  InputView dy;
  OutputView dresidual;
  OutputView dx;

  template <int N>
  __device__ std::array<Pack<N>, 1> operator()(const Frame<N>& frame, FramePlace<N> at) const {
    const Pack<N> upstream = at.load(dy);
    const Pack<N> input = x ? steps.biased(at.load(x), at.column) : Pack<N>{};
    Pack<N> slopes = steps.dropped(upstream, steps.mask_of(frame), at.column);
    if (x) slopes = slopes * steps.activation.slopes(input);
    if (dresidual) at.write(dresidual, upstream);
    if (dx) at.write(dx, slopes);
    return {slopes};
  }
};

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const PointwiseForward& args) {
  const Pointwise& op = args.op;
  cuda::for_each_frame<8>(gpu, op.frames, op.width, args.y,
                          {cuda::bytes_of(args.x, args.residual, args.y), 0, cuda::bias_bytes(op.bias)},
                          {{args.x.data, op.bias.values, args.residual, args.y.data}, {op.bias.period}},
                          cuda::Activate{op, args.x, args.residual, args.y});
}

void run(cuda::Gpu& gpu, const PointwiseBackward& args) {
  const Pointwise& op = args.op;
  const cuda::ColumnSums<1> sums{{args.dbias}, op.bias.period > 0 ? op.bias.period : op.width, args.pending};
  cuda::for_each_column<8>(
      gpu, op.frames, op.width, {args.dresidual, args.dx},
      {cuda::bytes_of(args.x, args.dy, args.dresidual, args.dx)},
      {{args.x.data, op.bias.values, args.dy.data, args.dresidual.data, args.dx.data}, {op.bias.period}},
      cuda::ActivateBackward{op, args.x, args.dy, args.dresidual, args.dx}, sums);
}

}  // namespace asr::kernels
