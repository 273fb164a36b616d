#include "encoding.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/pool.h"
#include "asr/core/profile.h"
#include "asr/data/audio.h"
#include "asr/data/loader.h"
#include "asr/kernels/parallel.h"

namespace asr {
namespace {

// On the CPU, enough to fill the matrix multiplications; more would only take memory. A GPU's batch takes a
// share of its memory, within the 2^31 elements that cuDNN addresses.
Index batch_samples(Context& ctx, const Model& model) {
  // A layer's input and output take 5 to 16 bytes a value, and other threads may be decoding too.
  constexpr double bytes_a_value = 64;
  const bool on_cpu = ctx.device() == Device::cpu();
  const double most_seconds = on_cpu ? 120 : 1200;
  // Of one layer's output.
  const double most_values =
      on_cpu ? 64e6 : std::min(1.5e9, static_cast<double>(memory_capacity(ctx)) / bytes_a_value);
  const double frames = most_values / model.description().architecture.widest_output();
  return std::max(1LL, std::llround(std::min(most_seconds, frames * model.front_end().frame_seconds()) *
                                    model.front_end().options().sample_rate));
}

std::unique_ptr<PaddedBatch> features_of(Context& ctx, const Model& model,
                                         std::span<const std::span<const float>> clips,
                                         std::span<const Example> batch, PinnedBuffers* pinned) {
  const Profile::Span span(ctx, "features");
  std::vector<std::vector<float>> features(batch.size());
  kernels::parallel_for(ctx.threads(), std::ssize(batch),
                        [&](Index row) { features[row] = model.front_end()(clips[batch[row].utterance]); });
  return std::make_unique<PaddedBatch>(std::move(features), model.front_end().options().width(), pinned);
}

}  // namespace

void for_each_encoded(Context& ctx, const Model& model, std::span<const std::span<const float>> clips,
                      EncodedVisitor visit) {
  std::vector<Example> audible;
  for (Index i = 0; i < std::ssize(clips); ++i) {
    // Normalisation would turn digital silence into features that the model never met.
    if (!is_silent(clips[i])) audible.push_back({i, 1, std::ssize(clips[i])});
  }
  if (audible.empty()) return;
  BatchPlan waiting = bucket_by_length(audible, {.samples = batch_samples(ctx, model)});
  const std::shared_ptr<PinnedBuffers> pinned = reserve_pinned(ctx, model.front_end(), waiting, 2);
  std::unique_ptr<PaddedBatch> ahead;  // the features of the next batch
  std::function<void()> unfinished;
  const auto finish = [&] {
    if (unfinished) std::exchange(unfinished, {})();
  };
  while (!waiting.empty()) {
    const std::vector<Example> batch = std::move(waiting.back());
    waiting.pop_back();
    bool is_finishing = false;  // the batch before, which halving this one would not help
    try {
      const std::unique_ptr<PaddedBatch> features =
          ahead ? std::move(ahead) : features_of(ctx, model, clips, batch, pinned.get());
      const Sequence encoded = model.encode(ctx, features->upload(ctx));
      if (pinned && !waiting.empty()) ahead = features_of(ctx, model, clips, waiting.back(), pinned.get());
      is_finishing = true;
      finish();
      is_finishing = false;
      unfinished = visit(batch, encoded);
    } catch (const OutOfMemory&) {
      if (batch.size() == 1 || is_finishing) throw;
      ahead.reset();
      const auto middle = batch.begin() + (std::ssize(batch) / 2);
      waiting.insert(waiting.end(), {{batch.begin(), middle}, {middle, batch.end()}});
    }
  }
  finish();
}

}  // namespace asr
