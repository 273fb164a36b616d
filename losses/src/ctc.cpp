#include "asr/losses/ctc.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/kernels/ctc.h"

namespace asr {
namespace {

struct PaddedLabels {
  Tensor values;  // i32 [batch, longest]
  Lengths lengths;
};

PaddedLabels pad(Context& ctx, std::span<const Labels> labels, Index classes, Index blank) {
  std::vector<std::int32_t> counts;
  for (const Labels& row : labels) counts.push_back(static_cast<std::int32_t>(row.size()));
  Lengths lengths(ctx, std::move(counts));
  const Shape shape{lengths.batch(), lengths.longest()};
  Labels padded(shape.elements());
  for (Index row = 0; row < shape[0]; ++row) {
    for (const std::int32_t label : labels[row]) {
      require(label >= 0 && label < classes && label != blank,
              "ctc_loss: utterance {} has the label {}, but there are {} classes and the blank is {}", row,
              label, classes, blank);
    }
    std::ranges::copy(labels[row], padded.begin() + (row * shape[1]));
  }
  return {Tensor::from_host(ctx, shape, padded), std::move(lengths)};
}

}  // namespace

Tensor ctc_loss(Context& ctx, const Sequence& logits, std::span<const Labels> labels,
                std::optional<Index> blank) {
  require_sequence(ctx, "ctc_loss", logits);
  const Index classes = logits.width();
  const Index blank_class = blank.value_or(classes - 1);
  require(blank_class >= 0 && blank_class < classes, "ctc_loss: the blank, {}, is not one of the {} classes",
          blank_class, classes);
  require(std::ssize(labels) == logits.batch(), "ctc_loss: {} transcripts for logits of shape {}",
          labels.size(), logits.values.shape());

  const PaddedLabels padded = pad(ctx, labels, classes, blank_class);
  const auto problem = [=] {
    return kernels::CtcProblem{.frames = kernels::frames_of(logits),
                               .classes = classes,
                               .blank = blank_class,
                               .logits = logits.values.data(),
                               .label_frames = kernels::frames_of(padded.lengths, padded.values.dim(1)),
                               .labels = padded.values.data<std::int32_t>()};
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

Index ctc_frames_needed(const Labels& labels) {
  Index frames = std::ssize(labels);
  for (std::size_t i = 1; i < labels.size(); ++i) frames += labels[i] == labels[i - 1] ? 1 : 0;
  return frames;
}

}  // namespace asr
