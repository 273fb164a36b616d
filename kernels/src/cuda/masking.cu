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

struct ApplyMasks {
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

// The masking's backward pass. It returns the masked frames' gradients, which sum to the gradient of `fill`.
struct PassShown {
  DeviceMasks masks;
  const float* dy;
  OutputView dx;

  template <int N>
  __device__ std::array<Pack<N>, 1> operator()(const Frame<N>& frame, Place<N> at) const {
    const Pack<N> upstream = at.load(dy) * masks.channels(frame.row, at);
    const bool shown = masks.shows(frame.row);
    if (dx) at.write(dx, shown ? upstream : Pack<N>{});
    return {shown ? Pack<N>{} : upstream};
  }
};

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const MaskForward& args) {
  const Masks& masks = args.masks;
  for_each_frame(gpu, masks.frames, masks.width, args.y, {8, 4},
                 {{masks.kept_channels, args.x, args.fill, args.y}},
                 cuda::ApplyMasks{masks, args.x, args.fill, args.y});
}

void run(cuda::Gpu& gpu, const MaskBackward& args) {
  const Masks& masks = args.masks;
  for_each_column(gpu, masks.frames, masks.width, args.dx, {cuda::bytes_of(args.dy, args.dx), 4},
                  {{masks.kept_channels, args.dy, args.dx.data}}, cuda::PassShown{masks, args.dy, args.dx},
                  cuda::ColumnSums<1>{{args.dfill}, masks.width});
}

}  // namespace asr::kernels
