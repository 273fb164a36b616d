#include "recognizer_state.h"

#include "asr/core/check.h"
#include "asr/kernels/back_end.h"
#include "pipeline/pipeline.h"

namespace asr {
namespace {

SearchOptions with_bundled_language_model(const LoadedModel& loaded, SearchOptions search) {
  if (!loaded.find_language_model || !search.bundled_language_model || search.language_model) return search;
  const BundledLanguageModel bundled = loaded.find_language_model();
  search.language_model = open_language_model(bundled.path);
  const LmWeights weights = search.language_model->weights().value_or(bundled.weights);
  search.lm_weight = search.lm_weight.value_or(weights.weight);
  search.word_bonus = search.word_bonus.value_or(weights.word_bonus);
  return search;
}

SearchTarget target_of(const Model& model, std::vector<std::string> original_labels = {}) {
  return {model.description().vocabulary, model.description().text_rules, model.output_frame_seconds(),
          model.architecture().head, std::move(original_labels)};
}

}  // namespace

LoadedModel::LoadedModel(const std::shared_ptr<Context>& ctx, const StoredModel& stored,
                         const RecognizerOptions& options)
    : contexts(ctx, options.max_contexts),
      model(*ctx, stored),
      info{.path = stored.file.path(),
           .checksum = stored.file.has_metadata("checksum") ? stored.file.metadata("checksum") : "",
           .family = std::string(model.architecture().head->family()),
           .vocabulary = stored.description.vocabulary.listing(),
           .classes = stored.description.vocabulary.classes(),
           .frame_seconds = model.output_frame_seconds(),
           .precision = ctx->device() == Device::cpu() && stored.file.has_int8()
                            ? Precision::int8
                            : kernels::start_back_end(*ctx).precision},
      notes(stored.notes),
      original_labels(stored.original_labels),
      find_language_model(stored.find_language_model) {
  require(stored.description.vocabulary.blank() > 0, ErrorKind::unsupported,
          "{}: has no CTC head, so it cannot transcribe; fine-tune it on transcribed speech first",
          info.path.string());
  model.keep_prepared_weights(*ctx, WeightAccess::Users::several_contexts);
  ctx->synchronize();  // other contexts will read the weights on CUDA streams of their own
  if (options.dynamic_batching) {
    recording_queue = make_batch_queue(*this);
    stream_queue = make_batch_queue(*this);
  }
}

void LoadedModel::prepare_for_streams() const {
  WeightAccess::keep_prepared(model.parameters(), WeightAccess::Users::several_contexts,
                              [](const std::string&) { return true; });
}

const OptionalVoiceDetector& LoadedModel::voice_detector(const DownloadObserver& downloads) const {
  const bool has_one =
      model.architecture().head->attends_to_frames() && model.sample_rate() == VoiceDetector::sample_rate;
  const std::scoped_lock lock(voice_mutex);
  if (!voice) voice = has_one ? load_voice_detector(downloads) : OptionalVoiceDetector();
  return *voice;
}

RecognizerState::RecognizerState(std::shared_ptr<const LoadedModel> loaded_model, const SearchOptions& search)
    : loaded(std::move(loaded_model)),
      plan(target_of(loaded->model, loaded->original_labels), with_bundled_language_model(*loaded, search)),
      notes(loaded->notes) {
  notes.insert(notes.end(), plan.notes().begin(), plan.notes().end());
  if (search.guards && !loaded->voice_detector().warning.empty())
    notes.push_back(loaded->voice_detector().warning);
}

SearchPlan greedy_plan(const Model& model) { return {target_of(model), {.beam = 1}}; }

}  // namespace asr
