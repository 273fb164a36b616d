#include "asr/layers/masking.h"

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/kernels/masking.h"
#include "operands.h"

namespace asr {

Sequence mask(Context& ctx, const Sequence& x, const Tensor& fill, const std::vector<float>& kept_frames,
              const std::vector<float>& kept_channels) {
  require_sequence(ctx, "mask", x);
  require_tensor(ctx, "mask", "the fill", fill, {x.width()});
  const auto describe = [lengths = x.lengths,
                         frames = Tensor::from_host(ctx, {x.batch(), x.time()}, kept_frames),
                         channels = Tensor::from_host(ctx, {x.batch(), x.width()}, kept_channels)] {
    return kernels::Masks{kernels::frames_of(lengths, frames.dim(1)), channels.dim(1), frames.data(),
                          channels.data()};
  };
  Sequence y{Tensor::empty(ctx, x.values.shape()), x.lengths};
  launch(ctx, kernels::MaskForward{describe(), x.values.data(), fill.data(), y.values.data()});

  if (Tape* tape = Tape::recording(ctx, {x.values, fill})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [&ctx, describe, dy, dx = x.values.gradient(), dfill = fill.gradient()] {
      launch(ctx, kernels::MaskBackward{describe(), dy.data(ctx), gradient_output(ctx, dx), dfill.data(ctx)});
    });
  }
  return y;
}

}  // namespace asr
