#include "encoding.h"

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/profile.h"
#include "asr/data/audio.h"
#include "asr/kernels/parallel.h"

namespace asr {
namespace {

// Enough to fill the products; more would only take memory.
Index batch_samples(const Model& model) {
  constexpr double most_seconds = 120;
  constexpr double most_values = 64e6;  // of one layer's output
  const double frames = most_values / model.description().architecture.widest_output();
  return std::llround(std::min(most_seconds, frames * model.front_end().frame_seconds()) *
                      model.front_end().options().sample_rate);
}

std::vector<std::vector<float>> features_of(Context& ctx, const Model& model,
                                            std::span<const std::span<const float>> clips,
                                            std::span<const Example> batch) {
  const Profile::Span span(ctx, "features");
  std::vector<std::vector<float>> features(batch.size());
  kernels::parallel_for(ctx.threads(), std::ssize(batch),
                        [&](Index row) { features[row] = model.front_end()(clips[batch[row].utterance]); });
  return features;
}

}  // namespace

void for_each_encoded(Context& ctx, const Model& model, std::span<const std::span<const float>> clips,
                      FunctionRef<void(std::span<const Example>, const Sequence& encoded)> visit) {
  std::vector<Example> audible;
  for (Index i = 0; i < std::ssize(clips); ++i) {
    // Normalisation would turn digital silence into features that the model never met.
    if (!is_silent(clips[i])) audible.push_back({i, 1, std::ssize(clips[i])});
  }

  BatchPlan waiting = bucket_by_length(audible, {.samples = batch_samples(model)});
  while (!waiting.empty()) {
    const std::vector<Example> batch = std::move(waiting.back());
    waiting.pop_back();
    try {
      visit(batch, model.encode(ctx, features_of(ctx, model, clips, batch)));
    } catch (const OutOfMemory&) {
      if (batch.size() == 1) throw;
      const auto middle = batch.begin() + (std::ssize(batch) / 2);
      waiting.insert(waiting.end(), {{batch.begin(), middle}, {middle, batch.end()}});
    }
  }
}

}  // namespace asr
