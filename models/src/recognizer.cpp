#include "asr/models/recognizer.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "asr/core/check.h"
#include "asr/data/batch_plan.h"
#include "asr/kernels/parallel.h"
#include "asr/models/model.h"

namespace asr {
namespace {

// Enough to fill the products; more would only take memory.
constexpr Index batch_seconds = 120;

std::vector<Transcript> transcribe_all(Context& ctx, const Model& model,
                                       std::span<const std::span<const float>> recordings) {
  require(ctx.tape() == nullptr, "cannot transcribe while a tape is recording: dropout would be on");
  const int sample_rate = model.front_end().options().sample_rate;
  std::vector<Example> audible;
  for (Index i = 0; i < std::ssize(recordings); ++i) {
    const std::span<const float> samples = recordings[i];
    require(std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); }),
            "recording {} has samples that are NaN or infinite", i);
    // Normalisation would turn digital silence into features that the model never met.
    const bool silent = std::ranges::adjacent_find(samples, std::not_equal_to()) == samples.end();
    if (!silent) audible.push_back({i, 1, std::ssize(samples)});
  }

  std::vector<Transcript> transcripts(recordings.size());
  for (const std::vector<Example>& batch :
       bucket_by_length(audible, {.samples = batch_seconds * sample_rate})) {
    std::vector<std::vector<float>> features(batch.size());
    kernels::parallel_for(ctx.threads(), std::ssize(batch), [&](Index row) {
      features[row] = model.front_end()(recordings[batch[row].utterance]);
    });
    std::vector<Transcript> decoded = model.decode(ctx, model.logits(ctx, features));
    for (std::size_t row = 0; row < batch.size(); ++row) {
      // The last output frame can overhang the audio.
      const double duration = static_cast<double>(batch[row].samples) / sample_rate;
      for (Word& word : decoded[row].words) word.end = std::min(word.end, duration);
      transcripts[batch[row].utterance] = std::move(decoded[row]);
    }
  }
  return transcripts;
}

}  // namespace

Recognizer::Recognizer(Context& ctx, const std::filesystem::path& model)
    : ctx_(&ctx), model_(std::make_shared<const Model>(ctx, StoredModel(model))) {}

int Recognizer::sample_rate() const { return model_->front_end().options().sample_rate; }

Transcript Recognizer::transcribe(std::span<const float> samples) const {
  return transcribe_all(*ctx_, *model_, std::span(&samples, 1))[0];
}

std::vector<Transcript> Recognizer::transcribe_batch(std::span<const std::vector<float>> recordings) const {
  return transcribe_all(*ctx_, *model_,
                        std::vector<std::span<const float>>(recordings.begin(), recordings.end()));
}

std::string Recognizer::normalize(std::string_view text) const {
  return model_->description().text_rules.normalize(text);
}

}  // namespace asr
