#include <algorithm>

#include "handles.h"
#include "status.h"

namespace asr::capi {
namespace {

std::string notes_of(const Recognizer& recognizer) {
  std::string notes;
  for (const std::string& note : recognizer.notes()) notes += note + "\n";
  return notes;
}

// What `asr_search` does not cover stays as it is in `old`.
SearchOptions options_of(const asr_search& search, const SearchOptions& old) {
  SearchOptions options{.beam = search.beam,
                        .scorer_alphabet = old.scorer_alphabet,
                        .language = old.language,
                        .translate = old.translate,
                        .prompt = old.prompt,
                        .guards = old.guards};
  if (search.n_best != 0) options.n_best = search.n_best;
  if (search.language_model != nullptr) options.language_model = search.language_model->model;
  if (search.lm_weight != nullptr) options.lm_weight = *search.lm_weight;
  if (search.word_bonus != nullptr) options.word_bonus = *search.word_bonus;
  for (const auto& [text, boost] : given(search.hot_words, search.hot_word_count, "hot_words"))
    options.hot_words.push_back(
        {&given(text, "a hot word's text"), boost == 0 ? std::nullopt : std::optional(boost)});
  return options;
}

void set_options(asr_model& model, SearchOptions options) {
  Recognizer recognizer = model.current().with_search(options);
  std::string notes = notes_of(recognizer);
  model.options = std::move(options);
  const std::scoped_lock lock(model.mutex);
  model.recognizer = std::move(recognizer);
  model.notes = std::move(notes);
}

asr_transcript* recognize(const asr_model* model, const AudioInput& audio) {
  return hand_over(given(model, "the model").current().transcribe(audio));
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
    const std::string alphabet = options != nullptr && options->alphabet != nullptr ? options->alphabet : "";
    const asr::SearchOptions search{.scorer_alphabet = alphabet};
    const asr::Recognizer recognizer(open_context(options), &given(path, "the path"), search);
    return new asr_model{search, recognizer, notes_of(recognizer)};
  });
}

void asr_model_free(asr_model* model) { delete model; }

int asr_model_sample_rate(const asr_model* model) {
  return model != nullptr ? model->current().sample_rate() : 0;
}

int asr_model_can_stream(const asr_model* model) {
  bool can = false;
  if (model != nullptr) guarded([&] { can = model->current().can_stream(); });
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
    const std::scoped_lock lock(given(model, "the model").change_mutex);
    set_options(*model, options_of(search != nullptr ? *search : asr_search{}, model->options));
  });
}

asr_status asr_model_set_task(asr_model* model, const asr_task* task) {
  return guarded([&] {
    const asr_task wanted = task != nullptr ? *task : asr_task{};
    const std::scoped_lock lock(given(model, "the model").change_mutex);
    asr::SearchOptions options = model->options;
    options.language = wanted.language != nullptr ? wanted.language : "";
    options.translate = wanted.translate != 0;
    options.prompt = wanted.prompt != nullptr ? wanted.prompt : "";
    options.guards = wanted.no_guards == 0;
    set_options(*model, std::move(options));
  });
}

asr_status asr_recognize(const asr_model* model, const float* samples, size_t count, int sample_rate,
                         asr_transcript** transcript) {
  return produce(transcript, [&] {
    return recognize(model, asr::AudioInput::samples(given(samples, count, "samples"), sample_rate));
  });
}

asr_status asr_recognize_i16(const asr_model* model, const int16_t* samples, size_t count, int sample_rate,
                             asr_transcript** transcript) {
  return produce(transcript, [&] {
    return recognize(model,
                     asr::AudioInput::samples(to_floats(given(samples, count, "samples")), sample_rate));
  });
}

asr_status asr_recognize_file(const asr_model* model, const char* path, asr_transcript** transcript) {
  return produce(transcript,
                 [&] { return recognize(model, asr::AudioInput::file(&given(path, "the path"))); });
}
