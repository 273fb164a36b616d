// Layer norm and log-softmax. They read a frame several times, but after the first it is in the L1 cache.

#include "asr/kernels/layer_norm.h"
#include "asr/kernels/log_softmax.h"
#include "cuda/column_sums.cuh"
#include "cuda/softmax.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

struct Moments {
  float mean;
  float inverse_deviation;

  __device__ float operator()(float x) const { return (x - mean) * inverse_deviation; }
};

struct Normalize {
  float epsilon;
  const float* x;
  const float* scale;
  const float* shift;
  float* y;
  Moments* moments;

  __device__ void operator()(const auto& frame) const {
    const auto count = static_cast<float>(frame.width);
    const float mean = frame.sum([&](auto at) { return at.load(x); }) / count;
    const auto square = [=](float value) { return (value - mean) * (value - mean); };
    const float variance = frame.sum([&](auto at) { return each(square, at.load(x)); }) / count;
    const Moments normalize{mean, 1 / sqrtf(variance + epsilon)};
    const auto affine = [=](float value, float gain, float offset) {
      return fmaf(normalize(value), gain, offset);
    };
    frame.for_each([&](auto at) {
      at.store(y, each(affine, at.load(x), at.column.load(scale), at.column.load(shift)));
    });
    if (frame.leads()) moments[frame.row] = normalize;
  }
};

// With n the normalised input and g = dy * scale: dx += (g - mean(g) - n * mean(g * n)) / deviation.
struct NormalizeBackward {
  const float* x;
  const float* scale;
  const Moments* moments;
  const float* dy;
  float* dx;

  __device__ void operator()(const auto& frame) const {
    const auto count = static_cast<float>(frame.width);
    const Moments normalize = moments[frame.row];
    const auto n = [&](auto at) { return each(normalize, at.load(x)); };
    const auto g = [&](auto at) { return at.load(dy) * at.column.load(scale); };
    const float mean_g = frame.sum(g) / count;
    const float mean_gn = frame.sum([&](auto at) { return g(at) * n(at); }) / count;
    const auto slope = [=](float own_g, float own_n) {
      return normalize.inverse_deviation * (own_g - mean_g - (own_n * mean_gn));
    };
    frame.for_each([&](auto at) { at.add(dx, each(slope, g(at), n(at))); });
  }
};

struct ScaleAndShiftTerms {
  const float* x;
  const Moments* moments;
  const float* dy;

  template <int N>
  __device__ std::array<Pack<N>, 2> operator()(const Frame<N>& frame, Place<N> at) const {
    const Pack<N> upstream = at.load(dy);
    return {upstream * each(moments[frame.row], at.load(x)), upstream};
  }
};

struct LogSoftmax {
  const float* x;
  float* y;

  __device__ void operator()(const auto& frame) const {
    const Normalizer log_probability = normalizer_of(frame, [&](auto at) { return at.load(x); });
    frame.for_each([&](auto at) { at.store(y, each(log_probability, at.load(x))); });
  }
};

struct LogSoftmaxSlopes {
  const float* y;
  const float* dy;
  float* dx;

  __device__ void operator()(const auto& frame) const {
    const float total = frame.sum([&](auto at) { return at.load(dy); });
    const auto slope = [=](float output, float upstream) { return fmaf(expf(output), -total, upstream); };
    frame.for_each([&](auto at) { at.add(dx, each(slope, at.load(y), at.load(dy))); });
  }
};

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const LayerNormForward& args) {
  auto* moments = reinterpret_cast<cuda::Moments*>(args.moments);
  for_each_frame(gpu, args.frames, args.width, args.y, {8, 8, 8 * args.width},
                 {{args.x, args.scale, args.shift, args.y}},
                 cuda::Normalize{args.epsilon, args.x, args.scale, args.shift, args.y, moments});
}

void run(cuda::Gpu& gpu, const LayerNormBackward& args) {
  const auto* moments = reinterpret_cast<const cuda::Moments*>(args.moments);
  if (args.dx != nullptr) {
    for_each_frame(gpu, args.frames, args.width, nullptr, {16, 8, 4 * args.width},
                   {{args.x, args.scale, args.dy, args.dx}},
                   cuda::NormalizeBackward{args.x, args.scale, moments, args.dy, args.dx});
  }
  cuda::add_column_sums<2>(gpu, args.frames, args.width, args.width, {8, 8}, {{args.x, args.dy}},
                           cuda::ScaleAndShiftTerms{args.x, moments, args.dy}, {args.dscale, args.dshift});
}

void run(cuda::Gpu& gpu, const LogSoftmaxForward& args) {
  for_each_frame(gpu, args.frames, args.width, args.y, {8}, {{args.x, args.y}},
                 cuda::LogSoftmax{args.x, args.y});
}

void run(cuda::Gpu& gpu, const LogSoftmaxBackward& args) {
  for_each_frame(gpu, args.frames, args.width, nullptr, {16}, {{args.y, args.dy, args.dx}},
                 cuda::LogSoftmaxSlopes{args.y, args.dy, args.dx});
}

}  // namespace asr::kernels
