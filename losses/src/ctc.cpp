#include "asr/losses/ctc.h"

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/kernels/ctc.h"
#include "padded_labels.h"

namespace asr {
namespace {

// With `time_major`, the values have the shape [batch, time, classes] but are stored as [time, batch,
// classes].
Tensor ctc_loss_in_layout(Context& ctx, const Sequence& logits, bool time_major,
                          std::span<const Labels> labels, std::optional<Index> blank) {
  require_sequence(ctx, "ctc_loss", logits);
  const Index classes = logits.width();
  const Index blank_class = checked_blank("ctc_loss", labels, classes, blank);
  require(std::ssize(labels) == logits.batch(), "ctc_loss: {} transcripts for logits of shape {}",
          labels.size(), logits.values.shape());

  const PaddedLabels padded(ctx, labels);
  const auto problem = [=] {
    return kernels::CtcProblem{.frames = kernels::frames_of(logits),
                               .classes = classes,
                               .blank = blank_class,
                               .logits = logits.values.data(),
                               .label_frames = kernels::frames_of(padded.lengths, padded.values.dim(1)),
                               .labels = padded.values.data<std::int32_t>(),
                               .time_major = time_major};
  };
  Tape* tape = Tape::recording(ctx, {logits.values});
  Tensor losses = Tensor::empty(ctx, {logits.batch()});
  const Tensor normalizers = Tensor::empty(ctx, {logits.batch(), logits.time(), 2});
  const Tensor posteriors =
      tape != nullptr ? Tensor::empty(ctx, {logits.batch(), logits.time(), padded.values.dim(1)}) : Tensor();
  launch(ctx, kernels::CtcForward{problem(), losses.data(), normalizers.data(), posteriors.data()});

  if (tape != nullptr) {
    const Gradient dlosses = losses.track();
    tape->record({dlosses}, [=, &ctx] {
      launch(ctx, kernels::CtcBackward{problem(), losses.data(), normalizers.data(), posteriors.data(),
                                       dlosses.data(ctx), logits.values.gradient().data(ctx)});
    });
  }
  return losses;
}

}  // namespace

Tensor ctc_loss(Context& ctx, const Sequence& logits, std::span<const Labels> labels,
                std::optional<Index> blank) {
  return ctc_loss_in_layout(ctx, logits, false, labels, blank);
}

Tensor time_major_ctc_loss(Context& ctx, const Tensor& logits, const Lengths& frames,
                           std::span<const Labels> labels, std::optional<Index> blank) {
  require(logits.shape().rank() == 3, "ctc_loss: the logits must be [time, batch, classes], not {}",
          logits.shape());
  return ctc_loss_in_layout(ctx, {logits.reshape({logits.dim(1), logits.dim(0), logits.dim(2)}), frames},
                            true, labels, blank);
}

Index ctc_frames_needed(const Labels& labels) {
  Index frames = std::ssize(labels);
  for (std::size_t i = 1; i < labels.size(); ++i) frames += labels[i] == labels[i - 1] ? 1 : 0;
  return frames;
}

}  // namespace asr
