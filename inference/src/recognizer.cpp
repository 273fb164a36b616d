#include "asr/models/recognizer.h"

#include <utility>

#include "asr/importers/load_model.h"
#include "asr/inference/transcriber.h"
#include "asr/models/encoder_stream.h"

namespace asr {

Recognizer::Recognizer(Context& ctx, const std::filesystem::path& model, const SearchOptions& search)
    : transcriber_(std::make_shared<const Transcriber>(
          ctx, load_model(model, {.alphabet = search.scorer_alphabet}), search)) {}

Recognizer Recognizer::with_search(const SearchOptions& search) const {
  Recognizer other = *this;
  other.transcriber_ = std::make_shared<const Transcriber>(*transcriber_, search);
  return other;
}

int Recognizer::sample_rate() const { return transcriber_->sample_rate(); }

const std::vector<std::string>& Recognizer::notes() const { return transcriber_->notes(); }

Transcript Recognizer::transcribe(std::span<const float> samples) const {
  return std::move(transcriber_->transcribe(Transcriber::Recordings(&samples, 1))[0].transcript);
}

std::vector<Transcript> Recognizer::transcribe_batch(std::span<const std::vector<float>> recordings) const {
  const std::vector<std::span<const float>> views(recordings.begin(), recordings.end());
  std::vector<Transcript> transcripts;
  for (Transcriber::Result& result : transcriber_->transcribe(Transcriber::Recordings(views)))
    transcripts.push_back(std::move(result.transcript));
  return transcripts;
}

bool Recognizer::can_stream() const { return !transcriber_->model().architecture().why_not_streaming(); }

Stream Recognizer::stream(const StreamOptions& options) const { return {transcriber_, options}; }

Transcript Recognizer::align(std::span<const float> samples, std::string_view text) const {
  return transcriber_->align([&] { return std::exchange(samples, {}); }, text).transcript;
}

std::string Recognizer::normalize(std::string_view text) const {
  return transcriber_->model().description().text_rules.normalize(text);
}

}  // namespace asr
