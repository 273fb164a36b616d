#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "asr/core/context.h"
#include "asr/decoder/search_options.h"
#include "asr/decoder/transcript.h"

namespace asr {

class Transcriber;

/// Turns speech into text with a trained model. It runs on its context, which must outlive it.
class Recognizer {
 public:
  /// `model` is a model file, a run directory for its best model, or a DeepSpeech checkpoint or export.
  Recognizer(Context& ctx, const std::filesystem::path& model, const SearchOptions& search = {});

  /// Of the mono samples that `transcribe` takes.
  int sample_rate() const;

  /// What a user should be told about the two models, such as that a language model's case was folded.
  const std::vector<std::string>& notes() const;

  /// A recording of over 30 seconds is cut at its pauses.
  Transcript transcribe(std::span<const float> samples) const;
  /// Faster than one at a time, with the same results. A batch that does not fit the memory is split.
  std::vector<Transcript> transcribe_batch(std::span<const std::vector<float>> recordings) const;

  /// Times the words of a known transcript, which keep their case and punctuation.
  Transcript align(std::span<const float> samples, std::string_view text) const;

  /// Text as the model's training transcripts were normalised, to compare with what it writes.
  std::string normalize(std::string_view text) const;

 private:
  std::shared_ptr<const Transcriber> transcriber_;
};

}  // namespace asr
