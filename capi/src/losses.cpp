#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "asr/core/interop.h"
#include "asr/core/tape.h"
#include "asr/losses/ctc.h"
#include "asr/losses/tdt.h"
#include "asr/losses/transducer.h"
#include "handles.h"
#include "status.h"

namespace asr::capi {
namespace {

using Counts = std::vector<std::int32_t>;

template <class T>
T* placed(T* address, Device wanted, std::string_view name) {
  const Device found = device_holding(&given(address, name), wanted);
  if (found != wanted)
    throw WrongDevice(fmt::format("{} points to the memory of {}, but must be in that of {}", name,
                                  to_string(found), to_string(wanted)));
  return address;
}

Counts from_host(const std::int32_t* values, Index count, std::string_view name) {
  return count == 0 ? Counts() : Counts(placed(values, Device::cpu(), name), values + count);
}

// The validated lengths and labels of a caller's batch.
struct Transcripts {
  explicit Transcripts(const asr_batch& batch) {
    require(batch.utterances > 0 && batch.classes > 0, "a batch cannot have {} utterances and {} classes",
            batch.utterances, batch.classes);
    frame_counts = from_host(batch.frame_counts, batch.utterances, "frame_counts");
    const Counts label_counts = from_host(batch.label_counts, batch.utterances, "label_counts");
    require(std::ranges::min(frame_counts) >= 0 && std::ranges::min(label_counts) >= 0,
            "a frame or label count is negative");
    const Index longest = std::ranges::max(frame_counts);
    const Index most_positions = Index{std::ranges::max(label_counts)} + 1;
    frames = batch.frames != 0 ? batch.frames : longest;
    positions = batch.positions != 0 ? batch.positions : most_positions;
    require(frames >= longest, "an utterance has {} frames, but the logits have {}", longest, frames);
    require(positions >= most_positions, "an utterance needs {} positions, but the logits have {}",
            most_positions, positions);
    const Counts all =
        from_host(batch.labels, std::reduce(label_counts.begin(), label_counts.end(), Index{0}), "labels");
    labels.reserve(label_counts.size());
    for (auto next = all.begin(); const std::int32_t count : label_counts) {
      labels.emplace_back(next, next + count);
      next += count;
    }
  }

  Counts frame_counts;
  std::vector<Labels> labels;
  Index frames;  // the padded length of the time axis
  Index positions;
};

// Runs `loss` on the caller's logits, viewed as [rows, width], and writes back the losses and gradients.
void run_loss(Context& ctx, const asr_batch& batch, double row_count, Index width,
              FunctionRef<Tensor(const Tensor& logits)> loss) {
  require(row_count <= std::numeric_limits<std::int32_t>::max(),
          "{:g} rows of logits are too many; split the batch", row_count);
  const auto borrow = [&](float* data, std::string_view name) {
    return Tensor::borrow({placed(data, ctx.device(), name), [](void*) {}},
                          {static_cast<Index>(row_count), width}, DType::f32, ctx.device());
  };
  float* host_losses = placed(batch.losses, Device::cpu(), "losses");
  Tensor logits = borrow(const_cast<float*>(batch.logits), "logits");
  const Tensor gradients = batch.gradients != nullptr ? borrow(batch.gradients, "gradients") : Tensor();
  require(!gradients.defined() || std::less_equal()(batch.logits + logits.elements(), batch.gradients) ||
              std::less_equal()(batch.gradients + logits.elements(), batch.logits),
          "the gradients overlap the logits; give them a buffer of their own");

  const std::shared_ptr<void> following = follow_stream(ctx, batch.cuda_stream);
  Tape tape(ctx);
  if (gradients.defined()) logits.track(gradients);
  const Tensor losses = loss(logits);
  if (gradients.defined()) {
    gradients.zero(ctx);
    const std::vector<float> ones(batch.utterances, 1);
    losses.gradient().tensor(ctx).upload(ctx, ones.data(), losses.bytes());
    tape.backward();
  }
  losses.download(ctx, host_losses, losses.bytes());
}

void ctc(Context& ctx, const asr_batch& batch) {
  require(batch.layout == ASR_BATCH_MAJOR || batch.layout == ASR_TIME_MAJOR,
          "CTC's layout must be ASR_BATCH_MAJOR or ASR_TIME_MAJOR");
  const Transcripts said(batch);
  run_loss(ctx, batch, static_cast<double>(said.frames) * batch.utterances, batch.classes,
           [&](const Tensor& logits) {
             const Lengths frames(ctx, said.frame_counts);
             if (batch.layout == ASR_TIME_MAJOR)
               return time_major_ctc_loss(ctx, logits.reshape({said.frames, batch.utterances, batch.classes}),
                                          frames, said.labels, batch.blank);
             return ctc_loss(ctx, {logits.reshape({batch.utterances, said.frames, batch.classes}), frames},
                             said.labels, batch.blank);
           });
}

// The RNN-T loss if there are no durations, and otherwise the TDT loss.
void lattice_loss(Context& ctx, const asr_batch& batch, std::span<const Index> durations, float sigma) {
  const bool packed = batch.layout == ASR_PACKED;
  require(packed || batch.layout == ASR_BATCH_MAJOR,
          "a transducer's layout must be ASR_BATCH_MAJOR or ASR_PACKED");
  require(batch.fast_emit >= 0 && batch.fast_emit <= 100, "fast_emit must be from 0 to 100, not {}",
          batch.fast_emit);
  const Transcripts said(batch);
  double rows = 0;
  for (std::size_t row = 0; row < said.labels.size(); ++row) {
    rows += static_cast<double>(packed ? said.frame_counts[row] * (std::ssize(said.labels[row]) + 1)
                                       : said.frames * said.positions);
  }
  run_loss(ctx, batch, rows, batch.classes + std::ssize(durations), [&](const Tensor& logits) {
    const Tensor nodes =
        packed ? logits : logits.reshape({batch.utterances, said.frames, said.positions, logits.dim(1)});
    const Lengths frames(ctx, said.frame_counts);
    if (durations.empty())
      return transducer_loss(ctx, nodes, frames, said.labels, {batch.blank, batch.fast_emit});
    return tdt_loss(ctx, nodes, frames, said.labels, durations, {batch.blank, sigma, batch.fast_emit});
  });
}

void tdt(Context& ctx, const asr_batch& batch, const asr_tdt_options& options) {
  if (options.durations == nullptr && options.duration_count == 0) {
    lattice_loss(ctx, batch, std::array<Index, 5>{0, 1, 2, 3, 4}, options.sigma);
    return;
  }
  require(options.duration_count > 0, "duration_count must be positive, not {}", options.duration_count);
  const Counts durations = from_host(options.durations, options.duration_count, "durations");
  lattice_loss(ctx, batch, std::vector<Index>(durations.begin(), durations.end()), options.sigma);
}

asr_status on_device(asr_context* context, const asr_batch* batch,
                     FunctionRef<void(Context&, const asr_batch&)> loss) {
  return guarded([&] {
    Context& ctx = *given(context, "the context").ctx;
    const std::shared_ptr<void> current = keep_current_gpu(ctx.device());
    loss(ctx, given(batch, "the batch"));
  });
}

}  // namespace
}  // namespace asr::capi

using namespace asr::capi;

asr_status asr_ctc_loss(asr_context* context, const asr_batch* batch) {
  return on_device(context, batch, [](asr::Context& ctx, const asr_batch& each) { ctc(ctx, each); });
}

asr_status asr_transducer_loss(asr_context* context, const asr_batch* batch) {
  return on_device(context, batch,
                   [](asr::Context& ctx, const asr_batch& each) { lattice_loss(ctx, each, {}, 0); });
}

asr_status asr_tdt_loss(asr_context* context, const asr_batch* batch, const asr_tdt_options* options) {
  return on_device(context, batch, [=](asr::Context& ctx, const asr_batch& each) {
    tdt(ctx, each, options != nullptr ? *options : asr_tdt_options{});
  });
}
