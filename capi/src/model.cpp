#include <algorithm>

#include "asr/data/audio.h"
#include "asr/data/audio_stream.h"
#include "asr/data/resampler.h"
#include "asr/importers/load_model.h"
#include "asr/models/encoder_stream.h"
#include "handles.h"
#include "status.h"

namespace asr::capi {
namespace {

void adopt(asr_model& model, std::shared_ptr<const Transcriber> transcriber) {
  std::string notes;
  for (const std::string& note : transcriber->notes()) notes += note + "\n";
  const std::scoped_lock lock(model.mutex);
  model.transcriber = std::move(transcriber);
  model.notes = std::move(notes);
}

SearchOptions options_of(const asr_search& search, const asr_model& model) {
  SearchOptions options{.scorer_alphabet = model.alphabet, .n_best = search.n_best == 0 ? 1 : search.n_best};
  require(search.language_model != nullptr || (search.lm_weight == nullptr && search.word_bonus == nullptr),
          "lm_weight and word_bonus need a language model");
  if (search.language_model != nullptr) options.language_model = search.language_model->model;
  if (search.lm_weight != nullptr) options.lm_weight = *search.lm_weight;
  if (search.word_bonus != nullptr) options.word_bonus = *search.word_bonus;
  for (const auto& [text, boost] : given(search.hot_words, search.hot_word_count, "hot_words"))
    options.hot_words.push_back({&given(text, "a hot word's text"), boost == 0 ? HotWord().boost : boost});
  if (options.language_model || !options.hot_words.empty() || options.n_best > 1)
    options.beam = model.current()->model().architecture().head->default_beam();
  if (search.beam != 0) options.beam = search.beam;
  return options;
}

asr_transcript* recognize(const asr_model* model, std::span<const float> samples, int sample_rate) {
  const std::shared_ptr<const Transcriber> transcriber = given(model, "the model").current();
  std::vector<float> converted;
  if (sample_rate != 0 && sample_rate != transcriber->sample_rate()) {
    require_sample_rate(sample_rate);
    converted = resample(samples, sample_rate, transcriber->sample_rate());
    samples = converted;
  }
  return hand_over(std::move(transcriber->transcribe(Transcriber::Recordings(&samples, 1))[0].transcript));
}

}  // namespace

std::vector<float> to_floats(std::span<const std::int16_t> samples) {
  std::vector<float> floats(samples.size());
  std::ranges::transform(samples, floats.begin(),
                         [](std::int16_t sample) { return static_cast<float>(sample) / 32768; });
  return floats;
}

}  // namespace asr::capi

using namespace asr::capi;

asr_status asr_model_load(const char* path, const asr_options* options, asr_model** model) {
  return produce(model, [&] {
    auto loaded = std::make_unique<asr_model>();
    loaded->ctx = open_context(options);
    if (options != nullptr && options->alphabet != nullptr) loaded->alphabet = options->alphabet;
    const asr::StoredModel stored = asr::load_model(&given(path, "the path"), {.alphabet = loaded->alphabet});
    adopt(*loaded, std::make_shared<asr::Transcriber>(*loaded->ctx, stored));
    return loaded.release();
  });
}

void asr_model_free(asr_model* model) { delete model; }

int asr_model_sample_rate(const asr_model* model) {
  return model != nullptr ? model->current()->sample_rate() : 0;
}

int asr_model_can_stream(const asr_model* model) {
  bool can = false;
  if (model != nullptr) guarded([&] { can = !model->current()->model().architecture().why_not_streaming(); });
  return can ? 1 : 0;
}

const char* asr_model_notes(const asr_model* model) {
  if (model == nullptr) return "";
  const std::scoped_lock lock(model->mutex);
  return model->notes.c_str();
}

asr_status asr_language_model_open(const char* path, asr_language_model** language_model) {
  return produce(language_model,
                 [&] { return new asr_language_model{asr::open_language_model(&given(path, "the path"))}; });
}

void asr_language_model_free(asr_language_model* language_model) { delete language_model; }

asr_status asr_model_set_search(asr_model* model, const asr_search* search) {
  return guarded([&] {
    const asr::SearchOptions options =
        options_of(search != nullptr ? *search : asr_search{}, given(model, "the model"));
    adopt(*model, std::make_shared<asr::Transcriber>(*model->current(), options));
  });
}

asr_status asr_recognize(const asr_model* model, const float* samples, size_t count, int sample_rate,
                         asr_transcript** transcript) {
  return produce(transcript, [&] { return recognize(model, given(samples, count, "samples"), sample_rate); });
}

asr_status asr_recognize_i16(const asr_model* model, const int16_t* samples, size_t count, int sample_rate,
                             asr_transcript** transcript) {
  return produce(transcript,
                 [&] { return recognize(model, to_floats(given(samples, count, "samples")), sample_rate); });
}

asr_status asr_recognize_file(const asr_model* model, const char* path, asr_transcript** transcript) {
  return produce(transcript, [&] {
    const std::shared_ptr<const asr::Transcriber> transcriber = given(model, "the model").current();
    asr::AudioStream audio(&given(path, "the path"), transcriber->sample_rate());
    return hand_over(transcriber->transcribe([&] { return audio.next(); }).transcript);
  });
}
