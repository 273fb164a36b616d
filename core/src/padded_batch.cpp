#include "asr/core/padded_batch.h"

#include <algorithm>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/context_access.h"
#include "asr/core/pool.h"
#include "asr/core/units.h"

namespace asr {
namespace {

using Utterances = std::span<const std::vector<float>>;

std::vector<std::int32_t> frame_counts(Utterances utterances, Index width) {
  std::vector<std::int32_t> frames;
  for (const std::vector<float>& utterance : utterances) {
    require(width > 0 && std::ssize(utterance) % width == 0, "{} values are not whole frames of width {}",
            utterance.size(), width);
    frames.push_back(static_cast<std::int32_t>(std::ssize(utterance) / width));
  }
  return frames;
}

Shape padded_shape(Utterances utterances, Index width, bool is_coarse) {
  const std::vector<std::int32_t> frames = frame_counts(utterances, width);
  const Index longest = frames.empty() ? 0 : std::ranges::max(frames);
  return {std::ssize(frames), is_coarse ? coarse_length(longest) : longest, width};
}

constexpr auto serial_loop = [](Index count, FunctionRef<void(Index)> body) {
  for (Index i = 0; i < count; ++i) body(i);
};

void pad(Utterances utterances, const Shape& shape, float* padded, PaddedBatch::Loop loop) {
  const Index stride = shape[1] * shape[2];
  loop(std::ssize(utterances), [&](Index i) {
    std::fill(std::ranges::copy(utterances[i], padded + (i * stride)).out, padded + ((i + 1) * stride), 0.0F);
  });
}

Sequence pad_and_upload(Context& ctx, Utterances utterances, Index width, bool is_coarse) {
  Lengths lengths(ctx, frame_counts(utterances, width));
  const Shape shape = padded_shape(utterances, width, is_coarse);
  std::vector<float> padded(shape.elements());
  pad(utterances, shape, padded.data(), serial_loop);
  return {Tensor::from_host(ctx, shape, padded), std::move(lengths)};
}

}  // namespace

Sequence Sequence::from_host(Context& ctx, std::span<const std::vector<float>> utterances, Index width) {
  return pad_and_upload(ctx, utterances, width, false);
}

std::shared_ptr<PinnedBuffers> PinnedBuffers::reserve(Context& ctx, Index batches, const Shape& largest) {
  if (ctx.device() == Device::cpu()) return nullptr;
  constexpr Index most_elements = Index{1} << 28U;
  auto& buffers = ContextAccess::cache<std::shared_ptr<PinnedBuffers>>(ctx);
  // The buffers never shrink, so that data loaders which take turns do not each pin memory again.
  // `coarse_length` adds at most 1/16.
  const Index padded = largest.elements() + (largest.elements() / 16);
  const Index elements = std::max(padded, buffers ? buffers->elements_ : 1);
  const Index count = std::min(std::max(batches, buffers ? buffers->count_ : 0), most_elements / elements);
  if (buffers && buffers->count_ == count && buffers->elements_ == elements) return buffers;
  buffers = std::make_shared<PinnedBuffers>();
  buffers->memory_ = ContextAccess::pool(ctx).memory().pin(sizeof(float) * count * elements);
  buffers->count_ = count;
  buffers->elements_ = elements;
  for (Index i = 0; buffers->memory_ && i < count; ++i)
    buffers->free_.push_back(static_cast<float*>(buffers->memory_.get()) + (i * elements));
  return buffers;
}

std::shared_ptr<float> PinnedBuffers::take(Index elements) {
  std::unique_lock lock(mutex_);
  if (free_.empty() || elements > elements_) return nullptr;
  float* const buffer = free_.back();
  free_.pop_back();
  lock.unlock();
  return {buffer, [self = shared_from_this()](float* returned) {
            const std::scoped_lock again(self->mutex_);
            self->free_.push_back(returned);
          }};
}

PaddedBatch::PaddedBatch(std::vector<std::vector<float>> utterances, Index width, PinnedBuffers* pinned)
    : PaddedBatch(std::move(utterances), width, pinned, serial_loop) {}

PaddedBatch::PaddedBatch(std::vector<std::vector<float>> utterances, Index width, PinnedBuffers* pinned,
                         Loop loop)
    : utterances_(std::move(utterances)), width_(width) {
  if (pinned == nullptr) return;
  const Shape shape = padded_shape(utterances_, width, true);
  if (shape.elements() > 0) pinned_ = pinned->take(shape.elements());
  if (pinned_) pad(utterances_, shape, pinned_.get(), loop);
}

void PaddedBatch::start_upload(Context& ctx) {
  if (!pinned_ || transfer_) return;
  try {
    device_ = Tensor::empty(ctx, padded_shape(utterances_, width_, true));
  } catch (const OutOfMemory&) {
    return;  // `upload` tries again, when memory may have been freed or the batch split.
  }
  transfer_ = ContextAccess::pool(ctx).memory().start_upload(device_.raw(), pinned_.get(), device_.bytes());
}

Sequence PaddedBatch::upload(Context& ctx, Index begin, Index end) {
  const bool is_whole = end - begin == std::ssize(utterances_);
  if (is_whole) start_upload(ctx);
  if (transfer_) transfer_->precede_queued_work();
  // Give up this object's reference, so that the caller alone decides when the device memory is freed.
  const Tensor whole = std::exchange(device_, {});
  if (is_whole && whole.defined()) return {whole, Lengths(ctx, frame_counts(utterances_, width_))};
  return pad_and_upload(ctx, std::span(utterances_).subspan(begin, end - begin), width_,
                        ctx.device() != Device::cpu());
}

}  // namespace asr
