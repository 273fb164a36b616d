#include "pipeline/batches.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/pool.h"
#include "asr/core/profile.h"
#include "asr/data/audio.h"
#include "asr/data/loader.h"
#include "asr/data/steady_sound.h"
#include "asr/kernels/parallel.h"
#include "context_pool.h"
#include "pipeline/grouped_encoding.h"
#include "pipeline/pipeline_limits.h"

namespace asr {
namespace {

// The batch size in samples. It is cut down for a model with wide activations, so that a GPU's batch takes
// only a share of its memory and stays within the 2^31 elements that cuDNN can address.
Index batch_samples(Context& ctx, const Model& model) {
  // A layer's input and output take 5 to 16 bytes per value, and other threads may be decoding too.
  constexpr double bytes_per_value = 64;
  const double max_activation_values =
      ctx.device() == Device::cpu()
          ? 64e6
          : std::min(1.5e9, static_cast<double>(memory_capacity(ctx)) / bytes_per_value);
  const double frames = max_activation_values / model.architecture().widest_output();
  double seconds = pipeline_limits(ctx.device()).batch_seconds;
  if (grouped_layers(ctx, model) == 0)
    seconds = std::min(seconds, frames * model.front_end().frame_seconds());
  return std::max(1LL, std::llround(seconds * model.sample_rate()));
}

// Every chunk costs a model with a fixed window the same. A step of its decoder reads all the weights, so the
// CPU takes as many chunks as a fair amount of memory holds KV caches for.
Index windows_in_batch(Context& ctx, const Model& model, double window_seconds, int beam) {
  constexpr double cpu_bytes = 900e6;
  const double bytes =
      ctx.device() == Device::cpu() ? cpu_bytes : static_cast<double>(memory_capacity(ctx)) / 3;
  const double window_bytes = model.head().search_bytes(model.output_frames(1), beam);
  double most = static_cast<double>(batch_samples(ctx, model)) / model.sample_rate() / window_seconds;
  if (window_bytes > 0) most = std::min(ctx.device() == Device::cpu() ? 32 : most, bytes / window_bytes);
  return std::max<Index>(1, static_cast<Index>(most));
}

// A recording's chunks vote on its language a batch at a time. So they stay together and in order, and are
// split only where they would be if the recording were alone. The first batch is last in the plan.
BatchPlan batch_by_recording(const AudioWindow& window, std::span<const Example> chunks, Index most) {
  std::map<std::pair<std::size_t, int>, std::vector<Example>> by_recording;
  for (const Example& example : chunks) {
    const AudioWindow::Chunk& chunk = window.chunks[example.utterance];
    by_recording[{chunk.recording, chunk.channel}].push_back(example);
  }
  BatchPlan recordings;
  for (auto& [key, own] : by_recording) recordings.push_back(std::move(own));
  // Chunks of a similar length finish their searches together.
  std::ranges::stable_sort(recordings, {}, [](const std::vector<Example>& own) { return own[0].samples; });
  BatchPlan plan;
  for (const std::vector<Example>& own : recordings) {
    if (plan.empty() || std::ssize(plan.back()) + std::ssize(own) > most) plan.emplace_back();
    for (const Example& example : own) {
      if (std::ssize(plan.back()) == most) plan.emplace_back();
      plan.back().push_back(example);
    }
  }
  std::ranges::reverse(plan);
  return plan;
}

BatchPlan plan_batches(Context& ctx, const Model& model, const AudioWindow& window,
                       const std::vector<Example>& chunks, int beam) {
  if (const std::optional<double> seconds = model.architecture().window_seconds())
    return batch_by_recording(window, chunks, windows_in_batch(ctx, model, *seconds, beam));
  return bucket_by_length(chunks, {.samples = batch_samples(ctx, model)});
}

std::unique_ptr<PaddedBatch> extract_features(Context& ctx, const Model& model, const AudioWindow& window,
                                              std::span<const Example> batch, PinnedBuffers* pinned) {
  const Profile::Span span(ctx, "features");
  const auto in_parallel = [&](Index count, FunctionRef<void(Index)> body) {
    kernels::parallel_for(ctx.threads(), count, body);
  };
  std::vector<std::vector<float>> features(batch.size());
  in_parallel(std::ssize(batch), [&](Index row) {
    features[row] = model.front_end()(window.chunks[batch[row].utterance].audio.samples);
  });
  return std::make_unique<PaddedBatch>(std::move(features), model.front_end().options().width(), pinned,
                                       in_parallel);
}

// Normalisation would turn digital silence into features that the model has never seen. It also amplifies
// steady noise, in which Parakeet then finds words. A model of short utterances gets its pauses in small
// pieces instead.
std::vector<Example> audible_chunks(const Model& model, const AudioWindow& window, int threads) {
  const bool skips_steady = !chunker_for(model).needs_word_breaks();
  std::vector<Example> chunks(window.chunks.size());
  kernels::parallel_for(threads, std::ssize(chunks), [&](Index i) {
    const Chunker::Chunk& chunk = window.chunks[i].audio;
    const std::span<const float> own = std::span(chunk.samples).subspan(chunk.borrowed);
    const bool is_skipped = is_silent(chunk.samples) || (skips_steady && is_steady(own, model.sample_rate()));
    chunks[i] = {is_skipped ? -1 : i, 1, std::ssize(chunk.samples)};
  });
  std::erase_if(chunks, [](const Example& chunk) { return chunk.utterance < 0; });
  return chunks;
}

}  // namespace

void for_each_batch(Context& ctx, const Model& model, AudioWindow& window, BatchVisitor visit,
                    const std::stop_token& stop, int beam) {
  const std::vector<Example> audible = audible_chunks(model, window, ctx.threads());
  if (audible.empty()) return;
  BatchPlan waiting = plan_batches(ctx, model, window, audible, beam);
  const std::shared_ptr<PinnedBuffers> pinned = reserve_pinned(ctx, model.front_end(), waiting, 2);
  std::unique_ptr<PaddedBatch> next_features;

  // Runs one stage of a batch. If the cause of its failure may lie in one chunk, the batch is queued again in
  // halves.
  const auto attempt = [&](const std::vector<Example>& batch, FunctionRef<void()> stage) {
    try {
      stage();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory && error.kind() != ErrorKind::numerical) throw;
      next_features.reset();
      const auto middle = batch.begin() + (std::ssize(batch) / 2);
      if (batch.size() > 1) {
        waiting.insert(waiting.end(), {{batch.begin(), middle}, {middle, batch.end()}});
      } else {
        window.chunks[batch[0].utterance].error = std::current_exception();
      }
    }
  };
  std::vector<Example> previous_batch;
  HostWork previous_work;
  const auto finish_previous = [&] {
    if (previous_work) attempt(previous_batch, std::exchange(previous_work, {}));
  };
  const auto run_batch = [&](const std::vector<Example>& batch) {
    const std::unique_ptr<PaddedBatch> features =
        next_features ? std::move(next_features) : extract_features(ctx, model, window, batch, pinned.get());
    const Sequence frames = model.head().project(ctx, encode_in_groups(ctx, model, features->upload(ctx)));
    if (pinned && !waiting.empty())
      next_features = extract_features(ctx, model, window, waiting.back(), pinned.get());
    finish_previous();
    previous_work = visit(batch, frames);
    previous_batch = batch;
  };
  while (!waiting.empty()) {
    throw_if_cancelled(stop);
    const std::vector<Example> batch = std::move(waiting.back());
    waiting.pop_back();
    attempt(batch, [&] { run_batch(batch); });
    if (waiting.empty()) finish_previous();
  }
}

}  // namespace asr
