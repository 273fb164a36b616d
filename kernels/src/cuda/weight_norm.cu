// Weight normalisation. These kernels treat each (output channel, tap) row of the weight as one frame.

#include "asr/kernels/weight_norm.h"
#include "cuda/column_sums.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

struct Products {
  const float* a;
  const float* b;

  template <int N>
  __device__ std::array<Pack<N>, 1> operator()(const Frame<N>& /*frame*/, Place<N> at) const {
    return {at.load(a) * at.load(b)};
  }
};

struct SumRows {
  const float* rows;
  float* sums;

  __device__ void operator()(const auto& frame) const {
    const float sum = frame.sum([&](auto at) { return at.load(rows); });
    if (frame.leads()) sums[frame.row] = sum;
  }
};

void find_dots_of_taps(const Gpu& gpu, const WeightNormShape& shape, const float* a, const float* b,
                       float* dots) {
  const Index width = shape.taps * shape.inputs;
  const Tensor columns = Tensor::zeros(gpu.context(), {width});
  add_column_sums<1>(gpu, {1, shape.outputs}, width, width, {a == b ? 4 : 8}, {{a, b}}, Products{a, b},
                     {columns.data()});
  for_each_frame(gpu, {1, shape.taps}, shape.inputs, nullptr, {4, 4}, {}, SumRows{columns.data(), dots});
}

struct Rescale {
  WeightNormForward args;

  __device__ void operator()(const auto& frame) const {
    const float factor = args.gain[frame.time] / sqrtf(args.squares[frame.time]);
    frame.for_each([&](auto at) { at.store(args.weight, at.load(args.direction) * factor); });
  }
};

// The direction's gradient is the weight's gradient minus its component along the direction, rescaled.
struct RescaleBackward {
  WeightNormBackward args;
  const float* dots;

  __device__ void operator()(const auto& frame) const {
    const Index tap = frame.time;
    const float inverse = 1 / sqrtf(args.squares[tap]);
    if (args.dgain != nullptr && frame.utterance == 0 && frame.leads())
      args.dgain[tap] += dots[tap] * inverse;
    if (args.ddirection == nullptr) return;
    const float along = dots[tap] / args.squares[tap];
    frame.for_each([&](auto at) {
      at.add(args.ddirection,
             (at.load(args.dweight) - (at.load(args.direction) * along)) * (args.gain[tap] * inverse));
    });
  }
};

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const WeightNormForward& args) {
  const auto& [outputs, taps, inputs] = args.shape;
  cuda::find_dots_of_taps(gpu, args.shape, args.direction, args.direction, args.squares);
  for_each_frame(gpu, {outputs, taps}, inputs, nullptr, {8}, {{args.direction, args.weight}},
                 cuda::Rescale{args});
}

void run(cuda::Gpu& gpu, const WeightNormBackward& args) {
  const auto& [outputs, taps, inputs] = args.shape;
  const Tensor dots = gpu.scratch({taps});
  cuda::find_dots_of_taps(gpu, args.shape, args.direction, args.dweight, dots.data());
  for_each_frame(gpu, {outputs, taps}, inputs, nullptr, {16},
                 {{args.direction, args.dweight, args.ddirection}}, cuda::RescaleBackward{args, dots.data()});
}

}  // namespace asr::kernels
