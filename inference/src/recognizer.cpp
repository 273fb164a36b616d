#include "asr/models/recognizer.h"

#include <map>
#include <utility>

#include "alignment/forced_alignment.h"
#include "asr/core/check.h"
#include "asr/inference/recognizer_access.h"
#include "pipeline/pipeline.h"
#include "precision_choice.h"

namespace asr {
namespace {

const Context& required(const std::shared_ptr<Context>& ctx) {
  require(ctx != nullptr, "a recogniser needs a context, and was given a null pointer");
  return *ctx;
}

}  // namespace

Recognizer RecognizerAccess::open(const std::shared_ptr<Context>& ctx, StoredModel model,
                                  const SearchOptions& search, const RecognizerOptions& options) {
  const auto loaded = std::make_shared<const LoadedModel>(
      ctx, in_chosen_precision(required(ctx), std::move(model), options.downloads), options);
  if (search.guards) loaded->voice_detector(options.downloads);
  return Recognizer(std::make_shared<const RecognizerState>(loaded, search));
}

Recognizer::Recognizer(Context& ctx, const std::filesystem::path& model, const SearchOptions& search,
                       const RecognizerOptions& options)
    : Recognizer(std::shared_ptr<Context>(&ctx, [](const Context*) {}), model, search, options) {}

Recognizer::Recognizer(const std::shared_ptr<Context>& ctx, const std::filesystem::path& model,
                       const SearchOptions& search, const RecognizerOptions& options)
    : Recognizer(RecognizerAccess::open(
          ctx,
          load_for_context(required(ctx), model,
                           {.alphabet = search.scorer_alphabet, .progress = options.downloads}),
          search, options)) {}

Recognizer Recognizer::with_search(const SearchOptions& search) const {
  return Recognizer(std::make_shared<const RecognizerState>(state_->loaded, search));
}

const ModelInfo& Recognizer::info() const { return state_->loaded->info; }

int Recognizer::sample_rate() const { return state_->loaded->model.sample_rate(); }

const SearchOptions& Recognizer::search() const { return state_->plan.options(); }

const std::vector<std::string>& Recognizer::notes() const { return state_->notes; }

void Recognizer::transcribe_each(std::span<const AudioInput> recordings,
                                 const std::function<void(std::size_t, Recognition)>& on_result,
                                 const TranscribeOptions& options) const {
  const HeadConfig& head = *state_->loaded->model.architecture().head;
  require(!options.keep_logits || head.has_frame_logits(), ErrorKind::unsupported,
          "a {} has no logits to save: its scores depend on what it has written", head.title());
  require(options.channels.only >= 0, for_setting("channels"), "there is no channel {}; count from 1",
          options.channels.only);
  require(!options.channels.split || (options.channels.only == 0 && !options.keep_logits),
          for_setting("channels"),
          "split channels cannot be combined with one chosen channel, or with keeping logits");
  require(!options.channels.split || !options.on_words, for_setting("channels"),
          "split channels cannot be combined with on_words, since their words are merged only at the end");
  std::map<std::size_t, std::vector<float>> logits;
  ResultSinks sinks{.progress = options.on_progress, .words = options.on_words};
  sinks.result = [&](std::size_t index, DecodedRecording decoded) {
    Recognition result{std::move(decoded.transcript), static_cast<double>(decoded.samples) / sample_rate(),
                       std::move(logits[index]), decoded.error};
    logits.erase(index);
    on_result(index, result.error ? Recognition{.error = decoded.error} : std::move(result));
  };
  if (options.keep_logits) {
    sinks.logits = [&](std::size_t index, std::span<const float> rows) {
      logits[index].insert(logits[index].end(), rows.begin(), rows.end());
    };
  }
  run_pipeline(*state_->loaded, state_->plan, recordings, sinks,
               {.stop = options.stop,
                .channels = options.channels,
                .max_seconds = options.max_seconds,
                .queue = options.keep_logits ? nullptr : state_->loaded->recording_queue.get()});
}

Transcript Recognizer::transcribe(const AudioInput& audio, const std::stop_token& stop) const {
  Recognition only;
  transcribe_each({&audio, 1}, [&](std::size_t, Recognition result) { only = std::move(result); },
                  {.stop = stop});
  if (only.error) std::rethrow_exception(only.error);
  return std::move(only.transcript);
}

Transcript Recognizer::transcribe(std::span<const float> samples) const {
  return transcribe(AudioInput::samples(samples));
}

std::vector<Transcript> Recognizer::transcribe_batch(std::span<const std::vector<float>> recordings) const {
  std::vector<AudioInput> inputs;
  inputs.reserve(recordings.size());
  for (const std::vector<float>& samples : recordings)
    inputs.push_back(AudioInput::samples(samples, 0, fmt::format("recording {}", inputs.size())));
  std::vector<Transcript> transcripts;
  transcribe_each(inputs, [&](std::size_t, Recognition result) {
    if (result.error) std::rethrow_exception(result.error);
    transcripts.push_back(std::move(result.transcript));
  });
  return transcripts;
}

bool Recognizer::can_stream() const {
  return !state_->loaded->model.architecture().head->attends_to_frames();
}

Stream Recognizer::stream(const StreamOptions& options) const { return {state_, options}; }

Recognition Recognizer::align(const AudioInput& audio, std::string_view text,
                              const AlignOptions& options) const {
  return align_recording(*state_->loaded, audio, text, options);
}

Transcript Recognizer::align(std::span<const float> samples, std::string_view text) const {
  return align(AudioInput::samples(samples), text).transcript;
}

std::string Recognizer::normalize(std::string_view text) const {
  return state_->loaded->model.description().text_rules.normalize(text);
}

}  // namespace asr
