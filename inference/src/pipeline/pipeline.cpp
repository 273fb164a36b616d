#include "pipeline/pipeline.h"

#include <algorithm>
#include <future>
#include <utility>

#include "asr/core/profile.h"
#include "asr/kernels/parallel.h"
#include "pipeline/batches.h"
#include "pipeline/pipeline_limits.h"
#include "pipeline/progress_meter.h"
#include "pipeline/skipped_speech.h"
#include "pipeline/token_pauses.h"

namespace asr {
namespace {

std::optional<double> seconds_of_voice(const Chunker::Chunk& chunk, int sample_rate) {
  if (!chunk.voice) return std::nullopt;
  double samples = 0;
  for (const SampleRange& range : *chunk.voice) samples += static_cast<double>(range.length());
  return samples / sample_rate;
}

SearchHints hints_for(const Model& model, const SearchPlan& plan, const AudioWindow& window,
                      std::span<const Example> batch) {
  SearchHints hints{.prompt = {plan.prompt().begin(), plan.prompt().end()}, .retry_beam = plan.retry_beam()};
  const double window_samples = model.architecture().window_seconds().value_or(0) * model.sample_rate();
  for (const Example& example : batch) {
    const AudioWindow::Chunk& chunk = window.chunks[example.utterance];
    const bool is_of_short_recording = std::ranges::any_of(window.ends, [&](const AudioWindow::End& end) {
      return end.recording == chunk.recording && static_cast<double>(end.samples) <= window_samples;
    });
    hints.utterances.push_back({static_cast<double>(example.samples) / model.sample_rate(),
                                example.samples / samples_per_frame(model), chunk.language_votes,
                                seconds_of_voice(chunk.audio, model.sample_rate()), is_of_short_recording,
                                chunk.earlier_language});
  }
  return hints;
}

void trim_token_pauses(Context& ctx, const Model& model, const AudioWindow& window,
                       std::span<ChunkResult> results) {
  const Chunker chunker = chunker_for(model);
  kernels::parallel_for(ctx.threads(), std::ssize(results), [&](Index i) {
    if (results[i].hypotheses[0].path.empty()) return;
    const std::vector<bool> has_sound = chunker.granules_with_sound(window.chunks[i].audio);
    for (ScoredPath& each : results[i].hypotheses) {
      delay_tokens(each.path, has_sound, model.output_frame_seconds());
      trim_pauses(each.path, model.description().vocabulary.spellings(), has_sound,
                  model.output_frame_seconds());
    }
  });
}

// `progress` may be null.
std::vector<ChunkResult> decode_chunks(Context& ctx, const Model& model, const SearchPlan& plan,
                                       AudioWindow& window, bool keep_logits, ProgressMeter* progress,
                                       const std::stop_token& stop) {
  std::vector<ChunkResult> results(window.chunks.size());
  const auto start_search = [&](std::span<const Example> batch, const Sequence& frames) -> HostWork {
    if (keep_logits) {
      std::vector<std::vector<float>> rows = to_host_rows(ctx, frames);
      for (std::size_t row = 0; row < batch.size(); ++row)
        results[batch[row].utterance].logits = std::move(rows[row]);
    }
    const Profile::Span device_part(ctx, "search");
    const std::shared_ptr<Search> search = model.head().new_search(plan.options(), plan.words());
    search->set_hints(hints_for(model, plan, window, batch));
    search->advance(ctx, frames, true);
    if (progress != nullptr) progress->finish_batch(batch);
    return [&, search, chunks = std::vector(batch.begin(), batch.end())] {
      const Profile::Span host_part(ctx, "search");
      std::vector<std::vector<ScoredPath>> rows = search->results();
      for (std::size_t row = 0; row < chunks.size(); ++row)
        results[chunks[row].utterance].hypotheses = std::move(rows[row]);
    };
  };
  for_each_batch(ctx, model, window, start_search, stop, plan.options().beam);
  if (model.architecture().head->attends_to_frames()) trim_token_pauses(ctx, model, window, results);
  return results;
}

std::vector<ChunkResult> decode_window(Context& ctx, const Model& model, const SearchPlan& plan,
                                       AudioWindow& window, bool keep_logits, ProgressMeter* progress,
                                       const std::stop_token& stop) {
  std::vector<ChunkResult> results = decode_chunks(ctx, model, plan, window, keep_logits, progress, stop);
  if (retries_skipped_speech(model) && plan.options().guards) {
    recover_skipped_speech(chunker_for(model), window, results, [&](AudioWindow& phrases) {
      return decode_chunks(ctx, model, plan, phrases, false, nullptr, stop);
    });
  }
  return results;
}

}  // namespace

void run_pipeline(const LoadedModel& loaded, const SearchPlan& plan, std::span<const AudioInput> recordings,
                  const ResultSinks& sinks, const PipelineOptions& options) {
  const Device device = loaded.contexts.device();
  const PipelineLimits limits = pipeline_limits(device);
  // With a queue, other calls fill the batches and keep the cores busy.
  const bool is_queued = options.queue != nullptr;
  WindowReader reader(
      loaded.model, recordings,
      {.window_seconds = is_queued ? limits.batch_seconds / 2 : limits.window_seconds,
       .threads = is_queued ? 1 : loaded.contexts.threads(),
       .stop = options.stop,
       .channels = options.channels,
       .max_seconds = options.max_seconds,
       .voice_detector = plan.options().guards ? loaded.voice_detector().detector.get() : nullptr});
  ResultMerger merger(loaded.model, plan, recordings, sinks);
  ProgressMeter progress(loaded.model.sample_rate(), sinks.progress);
  for (AudioWindow window = reader.next(); !window.empty();) {
    // While a GPU decodes this window, the cores are free to read the next.
    const bool reads_ahead = device != Device::cpu() && !reader.is_at_end();
    std::future<AudioWindow> next =
        std::async(reads_ahead ? std::launch::async : std::launch::deferred, [&] { return reader.next(); });
    progress.begin_window(window);
    std::vector<ChunkResult> results;
    if (!is_queued) {
      results = decode_window(*loaded.contexts.lease(options.stop), loaded.model, plan, window,
                              static_cast<bool>(sinks.logits), &progress, options.stop);
    } else if (!window.chunks.empty()) {
      results = options.queue->decode(plan, window, options.stop);
    }
    merger.add(std::exchange(window, {}), std::move(results));
    progress.finish_window();
    window = next.get();
  }
}

std::unique_ptr<BatchQueue> make_batch_queue(const LoadedModel& loaded) {
  const double batch_seconds = pipeline_limits(loaded.contexts.device()).batch_seconds;
  return std::make_unique<BatchQueue>(
      [&loaded](const SearchPlan& plan, AudioWindow& window, const std::stop_token& stop) {
        return decode_window(*loaded.contexts.lease(stop), loaded.model, plan, window, false, nullptr, stop);
      },
      std::llround(batch_seconds * loaded.model.sample_rate()));
}

}  // namespace asr
