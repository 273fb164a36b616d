#include "asr/kernels/pointwise.h"

#include "cuda/frames.cuh"
#include "cuda/math.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

template <int N>
__device__ Pack<N> drop(const FrameMask& mask, FramePlace<N> at, Pack<N> pack) {
  for (int lane = 0; lane < N; ++lane)
    pack.lanes[lane] = mask.apply(pack.lanes[lane], static_cast<Word>(at.column.offset) + lane);
  return pack;
}

template <class Functor>
struct Activate {
  Functor functor;
  DropoutMask dropout;
  float scale;
  const float* x;
  const float* residual;
  float* y;

  __device__ void operator()(const auto& frame) const {
    const FrameMask mask(dropout, frame.utterance, frame.time);
    frame.for_each([&](auto at) {
      const auto kept =
          drop(mask, at, each([&](float value) { return functor.value(value) * scale; }, at.load(x)));
      at.store(y, residual != nullptr ? at.load(residual) + kept : kept);
    });
  }
};

template <class Functor>
struct AddSlopes {
  Functor functor;
  DropoutMask dropout;
  float scale;
  const float* x;
  const float* dy;
  float* dx;
  float* dresidual;

  __device__ void operator()(const auto& frame) const {
    const FrameMask mask(dropout, frame.utterance, frame.time);
    const auto chain = [&](float upstream, float value) { return upstream * functor.slope(value); };
    frame.for_each([&](auto at) {
      const auto upstream = at.load(dy);
      if (dresidual != nullptr) at.add(dresidual, upstream);
      if (dx == nullptr) return;
      const auto kept = drop(mask, at, each([&](float value) { return value * scale; }, upstream));
      at.add(dx, x != nullptr ? each(chain, kept, at.load(x)) : kept);
    });
  }
};

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const PointwiseForward& args) {
  const Pointwise& op = args.op;
  const auto start = [&](auto functor) {
    for_each_frame(
        gpu, op.frames, op.width, args.y, {cuda::bytes_of(args.x, args.residual, args.y)},
        {{args.x, args.residual, args.y}},
        cuda::Activate<decltype(functor)>{functor, op.mask, op.scale, args.x, args.residual, args.y});
  };
  cuda::with_functor(op.function, start, op.ceiling);
}

void run(cuda::Gpu& gpu, const PointwiseBackward& args) {
  const Pointwise& op = args.op;
  const auto start = [&](auto functor) {
    for_each_frame(gpu, op.frames, op.width, nullptr,
                   {cuda::bytes_of(args.x, args.dy, args.dx, args.dx, args.dresidual, args.dresidual)},
                   {{args.x, args.dy, args.dx, args.dresidual}},
                   cuda::AddSlopes<decltype(functor)>{functor, op.mask, op.scale, args.x, args.dy, args.dx,
                                                      args.dresidual});
  };
  cuda::with_functor(op.function, start, op.ceiling);
}

}  // namespace asr::kernels
