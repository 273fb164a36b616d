#include "asr/inference/lm_tuning.h"

#include <algorithm>

#include "asr/core/check.h"
#include "asr/decoder/tuning.h"
#include "asr/inference/recognizer_access.h"
#include "pipeline/batches.h"
#include "pipeline/pipeline_limits.h"
#include "pipeline/result_merger.h"
#include "recognizer_state.h"

namespace asr {
namespace {

// Runs the pipeline as far as the search once, and keeps the search's input on the host.
class EncodedDevSet {
 public:
  EncodedDevSet(const LoadedModel& loaded, const Manifest& rows) : loaded_(loaded), audio_(audio_of(rows)) {
    WindowReader reader(loaded.model, audio_,
                        {.window_seconds = pipeline_limits(loaded.contexts.device()).window_seconds,
                         .threads = loaded.contexts.threads()});
    for (AudioWindow audio = reader.next(); !audio.empty(); audio = reader.next()) {
      EncodedWindow& window = windows_.emplace_back(EncodedWindow{std::move(audio)});
      const ContextPool::Lease ctx = loaded.contexts.lease();
      const auto keep = [&](std::span<const Example> batch, const Sequence& frames) {
        window.batches.push_back({{batch.begin(), batch.end()}, to_host_rows(*ctx, frames), frames.width()});
        return HostWork();
      };
      for_each_batch(*ctx, loaded.model, window.audio, keep, {});
      for (AudioWindow::Chunk& chunk : window.audio.chunks) chunk.audio.samples = std::vector<float>();
    }
  }

  void decode(const SearchPlan& plan, const ResultSinks& sinks) const {
    ResultMerger merger(loaded_.model, plan, audio_, sinks);
    for (const EncodedWindow& window : windows_) {
      std::vector<ChunkResult> results(window.audio.chunks.size());
      for (const auto& [chunks, frames, width] : window.batches) {
        const ContextPool::Lease ctx = loaded_.contexts.lease();
        const std::unique_ptr<Search> search = loaded_.model.head().new_search(plan.options(), plan.words());
        search->advance(*ctx, Sequence::from_host(*ctx, frames, width), true);
        std::vector<std::vector<ScoredPath>> rows = search->results();
        for (std::size_t row = 0; row < rows.size(); ++row)
          results[chunks[row].utterance].hypotheses = std::move(rows[row]);
      }
      merger.add(window.audio, std::move(results));
    }
  }

 private:
  struct EncodedBatch {
    std::vector<Example> chunks;
    std::vector<std::vector<float>> frames;  // each chunk's output of `Head::project`
    Index width;
  };
  struct EncodedWindow {
    AudioWindow audio;  // without the samples
    std::vector<EncodedBatch> batches;
  };

  const LoadedModel& loaded_;
  std::vector<AudioInput> audio_;
  std::vector<EncodedWindow> windows_;
};

}  // namespace

LmTuningResult tune_language_model(const Recognizer& recognizer, const Manifest& dev,
                                   const std::optional<Scoring>& chosen, RowErrorHandler on_error,
                                   FunctionRef<void(const LmWeights&, double)> on_improvement) {
  const RecognizerState& state = RecognizerAccess::state(recognizer);
  const Scoring scoring = chosen.value_or(standard_scoring(state.loaded->model.description()));
  const EncodedDevSet encoded(*state.loaded, dev);
  std::vector<std::string> references;
  references.reserve(dev.utterances.size());
  for (const Utterance& row : dev.utterances) references.push_back(scoring.reference(row.text));
  const auto score = [&](const SearchPlan& plan, bool reports_errors) {
    ErrorRates rates;
    encoded.decode(plan, {[&](std::size_t row, const DecodedRecording& result) {
                     if (!result.error)
                       rates.add(references[row], scoring.hypothesis(result.transcript.text));
                     if (result.error && reports_errors)
                       report_row_error(dev.utterances[row], result.error, on_error);
                   }});
    return rates;
  };

  const ErrorRates greedy = score(greedy_plan(state.loaded->model), true);
  require(greedy.words.reference_length > 0, "{}: no row has both readable audio and a transcript to score",
          dev.name);
  const Index rows = std::ssize(dev.utterances) + std::ssize(dev.skipped);
  require(4 * (rows - greedy.utterances) <= rows,
          "{}: {} of its {} rows cannot be used, which is over a quarter; mend or remove them", dev.name,
          rows - greedy.utterances, rows);

  SearchPlan plan = state.plan;
  double lowest = std::numeric_limits<double>::infinity();
  const LmWeights best = tune_weights([&](const LmWeights& weights) {
    plan.set_weights(weights);
    const ErrorRates rates = score(plan, false);
    if (rates.words.rate() < lowest) on_improvement(weights, rates.words.rate());
    lowest = std::min(lowest, rates.words.rate());
    return rates;
  });
  return {best, lowest, greedy.words.rate(), plan.words().is_closed(), scoring.name};
}

}  // namespace asr
