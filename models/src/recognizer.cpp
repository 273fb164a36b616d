#include "asr/models/recognizer.h"

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"
#include "asr/data/audio.h"
#include "asr/data/batch_plan.h"
#include "asr/kernels/parallel.h"
#include "asr/models/model.h"

namespace asr {
namespace {

// Enough to fill the products; more would only take memory.
constexpr Index batch_seconds = 120;

using Recordings = std::span<const std::span<const float>>;

void transcribe_together(Context& ctx, const Model& model, const SearchOptions& search, Recordings recordings,
                         std::span<const Example> batch, std::span<Transcript> transcripts) {
  std::vector<std::vector<float>> features(batch.size());
  kernels::parallel_for(ctx.threads(), std::ssize(batch), [&](Index row) {
    features[row] = model.front_end()(recordings[batch[row].utterance]);
  });
  std::vector<Transcript> decoded = model.decode(ctx, model.encode(ctx, features), search);
  for (std::size_t row = 0; row < batch.size(); ++row) {
    // The last output frame can overhang the audio.
    const double duration = static_cast<double>(batch[row].samples) / model.front_end().options().sample_rate;
    for (Word& word : decoded[row].words) word.end = std::min(word.end, duration);
    transcripts[batch[row].utterance] = std::move(decoded[row]);
  }
}

std::vector<Transcript> transcribe_all(Context& ctx, const Model& model, const SearchOptions& search,
                                       Recordings recordings) {
  require(ctx.tape() == nullptr, "cannot transcribe while a tape is recording: dropout would be on");
  std::vector<Example> audible;
  for (Index i = 0; i < std::ssize(recordings); ++i) {
    require(std::ranges::all_of(recordings[i], [](float sample) { return std::isfinite(sample); }),
            "recording {} has samples that are NaN or infinite", i);
    // Normalisation would turn digital silence into features that the model never met.
    if (!is_silent(recordings[i])) audible.push_back({i, 1, std::ssize(recordings[i])});
  }

  std::vector<Transcript> transcripts(recordings.size());
  BatchPlan waiting =
      bucket_by_length(audible, {.samples = batch_seconds * model.front_end().options().sample_rate});
  while (!waiting.empty()) {
    const std::vector<Example> batch = std::move(waiting.back());
    waiting.pop_back();
    try {
      transcribe_together(ctx, model, search, recordings, batch, transcripts);
    } catch (const OutOfMemory&) {
      if (batch.size() == 1) throw;
      const auto middle = batch.begin() + (std::ssize(batch) / 2);
      waiting.insert(waiting.end(), {{batch.begin(), middle}, {middle, batch.end()}});
    }
  }
  return transcripts;
}

}  // namespace

Recognizer::Recognizer(Context& ctx, const std::filesystem::path& model, const SearchOptions& search)
    : ctx_(&ctx), model_(std::make_shared<const Model>(ctx, StoredModel(model))), search_(search) {
  require(search.beam >= 1, "a beam cannot keep {} hypotheses", search.beam);
}

int Recognizer::sample_rate() const { return model_->front_end().options().sample_rate; }

Transcript Recognizer::transcribe(std::span<const float> samples) const {
  return transcribe_all(*ctx_, *model_, search_, std::span(&samples, 1))[0];
}

std::vector<Transcript> Recognizer::transcribe_batch(std::span<const std::vector<float>> recordings) const {
  return transcribe_all(*ctx_, *model_, search_,
                        std::vector<std::span<const float>>(recordings.begin(), recordings.end()));
}

std::string Recognizer::normalize(std::string_view text) const {
  return model_->description().text_rules.normalize(text);
}

}  // namespace asr
