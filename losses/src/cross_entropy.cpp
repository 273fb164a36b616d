#include "asr/losses/cross_entropy.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/kernels/next_token.h"

namespace asr {

Tensor cross_entropy_loss(Context& ctx, const Sequence& logits, std::span<const Labels> labels) {
  constexpr std::string_view op = "cross_entropy_loss";
  require_sequence(ctx, op, logits);
  require(std::ssize(labels) == logits.batch() && logits.width() > 0,
          "{}: {} transcripts for logits of shape {}", op, labels.size(), logits.values.shape());
  Labels padded(logits.batch() * logits.time());
  for (Index row = 0; row < logits.batch(); ++row) {
    require(std::ssize(labels[row]) == logits.lengths.host()[row],
            "{}: utterance {} has {} labels for {} frames", op, row, labels[row].size(),
            logits.lengths.host()[row]);
    for (const std::int32_t label : labels[row]) {
      require(label < logits.width(), "{}: utterance {} has the label {}, but there are {} classes", op, row,
              label, logits.width());
    }
    std::ranges::copy(labels[row], padded.begin() + (row * logits.time()));
  }

  const auto describe = [logits, on_device = Tensor::from_host(ctx, {logits.batch(), logits.time()}, padded),
                         normalizers = Tensor::empty(ctx, {logits.batch(), logits.time(), 2})] {
    return kernels::CrossEntropy{kernels::frames_of(logits), logits.width(), logits.values.data(),
                                 on_device.data<std::int32_t>(), normalizers.data()};
  };
  Tensor losses = Tensor::empty(ctx, {logits.batch()});
  launch(ctx, kernels::CrossEntropyForward{describe(), losses.data()});

  if (Tape* tape = Tape::recording(ctx, {logits.values})) {
    const Gradient dlosses = losses.track();
    tape->record({dlosses}, [=, &ctx] {
      launch(ctx, kernels::CrossEntropyBackward{describe(), dlosses.data(ctx),
                                                logits.values.gradient().data(ctx)});
    });
  }
  return losses;
}

}  // namespace asr
