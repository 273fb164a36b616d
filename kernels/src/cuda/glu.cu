#include "asr/kernels/glu.h"
#include "cuda/frames.cuh"
#include "cuda/math.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

struct Gate {
  const float* x;
  float* y;

  __device__ void operator()(const auto& frame) const {
    const float* values = x + (2 * frame.row * frame.width);
    const auto gated = [](float value, float gate) { return value * Sigmoid::value(gate); };
    frame.for_each([&](auto at) {
      at.store(y, each(gated, at.column.load(values), at.column.load(values + frame.width)));
    });
  }
};

struct GateSlopes {
  const float* x;
  const float* dy;
  float* dx;

  __device__ void operator()(const auto& frame) const {
    const Index start = 2 * frame.row * frame.width;
    frame.for_each([&](auto at) {
      const auto gates =
          each([](float gate) { return Sigmoid::value(gate); }, at.column.load(x + start + frame.width));
      const auto slopes = each([](float gate) { return Sigmoid::slope_at_value(gate); }, gates);
      const auto upstream = at.load(dy);
      at.column.add(dx + start, upstream * gates);
      at.column.add(dx + start + frame.width, upstream * at.column.load(x + start) * slopes);
    });
  }
};

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const GluForward& args) {
  for_each_frame(gpu, args.frames, args.width, args.y, {12}, {{args.x, args.y}}, cuda::Gate{args.x, args.y});
}

void run(cuda::Gpu& gpu, const GluBackward& args) {
  for_each_frame(gpu, args.frames, args.width, nullptr, {28}, {{args.x, args.dy, args.dx}},
                 cuda::GateSlopes{args.x, args.dy, args.dx});
}

}  // namespace asr::kernels
