#include "asr/kernels/masking.h"
#include "cuda/column_sums.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

struct DeviceMasks {
  DeviceMasks(const Masks& masks)
      : frames(masks.frames),
        width(masks.width),
        kept_frames(masks.kept_frames),
        kept_channels(masks.kept_channels) {}

  __device__ bool shows(Index row) const { return kept_frames[row] != 0; }
  template <int N>
  __device__ Pack<N> channels(Index row, Place<N> at) const {
    return Place<N>{at.offset - ((row - frames.utterance_of(row)) * width)}.load(kept_channels);
  }

  DeviceFrames frames;
  Index width;
  const float* kept_frames;
  const float* kept_channels;
};

struct Hide {
  DeviceMasks masks;
  const float* x;
  const float* fill;
  float* y;

  __device__ void operator()(const auto& frame) const {
    frame.for_each([&](auto at) {
      at.store(y,
               (masks.shows(frame.row) ? at.load(x) : at.column.load(fill)) * masks.channels(frame.row, at));
    });
  }
};

struct PassShown {
  DeviceMasks masks;
  const float* dy;
  float* dx;

  __device__ void operator()(const auto& frame) const {
    if (!masks.shows(frame.row)) return;
    frame.for_each([&](auto at) { at.add(dx, at.load(dy) * masks.channels(frame.row, at)); });
  }
};

struct FillTerms {
  DeviceMasks masks;
  const float* dy;

  template <int N>
  __device__ std::array<Pack<N>, 1> operator()(Index row, Place<N> at) const {
    return {masks.shows(row) ? Pack<N>{} : at.load(dy) * masks.channels(row, at)};
  }
};

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const MaskForward& args) {
  const Masks& masks = args.masks;
  for_each_frame(gpu, masks.frames, masks.width, args.y, {8, 4},
                 {{masks.kept_channels, args.x, args.fill, args.y}},
                 cuda::Hide{masks, args.x, args.fill, args.y});
}

void run(cuda::Gpu& gpu, const MaskBackward& args) {
  const Masks& masks = args.masks;
  const cuda::Access access{{masks.kept_channels, args.dy, args.dx}};
  if (args.dx != nullptr)
    for_each_frame(gpu, masks.frames, masks.width, nullptr, {12, 4}, access,
                   cuda::PassShown{masks, args.dy, args.dx});
  cuda::add_column_sums<1>(gpu, masks.frames, masks.width, masks.width, {4, 4}, access,
                           cuda::FillTerms{masks, args.dy}, {args.dfill});
}

}  // namespace asr::kernels
