#pragma once

#include "asr/importers/silero.h"
#include "asr/inference/search_plan.h"
#include "asr/models/model.h"
#include "asr/models/recognizer.h"
#include "context_pool.h"
#include "pipeline/batch_queue.h"

namespace asr {

/// One copy of a model's weights on a device, shared by every recogniser and stream that runs it.
struct LoadedModel {
  LoadedModel(const std::shared_ptr<Context>& ctx, const StoredModel& stored,
              const RecognizerOptions& options);

  /// From now on, caches the packed form of every weight, because a stream multiplies only a few frames at a
  /// time.
  void prepare_for_streams() const;
  /// Only an attention decoder has one. It is loaded by the first call.
  const OptionalVoiceDetector& voice_detector(const DownloadObserver& downloads = {}) const;

  mutable ContextPool contexts;
  Model model;
  ModelInfo info;
  // These three are copied from the `StoredModel`, whose host copy of the weights can then be freed.
  std::vector<std::string> notes;
  std::vector<std::string> original_labels;
  std::function<BundledLanguageModel()> find_language_model;
  mutable std::mutex voice_mutex;
  mutable std::optional<OptionalVoiceDetector> voice;  // guarded by `voice_mutex`
  // These are null without dynamic batching. Streams have their own, so that they never wait behind a
  // recording.
  std::unique_ptr<BatchQueue> recording_queue;
  std::unique_ptr<BatchQueue> stream_queue;
};

/// What a `Recognizer` and its streams share: a model, and the search to run on it.
struct RecognizerState {
  RecognizerState(std::shared_ptr<const LoadedModel> loaded_model, const SearchOptions& search);

  std::shared_ptr<const LoadedModel> loaded;
  SearchPlan plan;
  std::vector<std::string> notes;
};

/// A plan for greedy search with no language model.
SearchPlan greedy_plan(const Model& model);

}  // namespace asr
