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
#include "asr/models/stream.h"

namespace asr {

/// Turns speech into text with a trained model. It runs on its context, which must outlive it.
///
/// Any number of threads may share one, with one copy of the weights: a call that finds the context busy with
/// another gets a spare, of the same options, or waits if the pool is preallocated. Nothing else, not even
/// another model, may use the context during a call.
class Recognizer {
 public:
  /// `model` is a model file, a run directory for its best model, a wav2vec2 folder or hub name, or a
  /// DeepSpeech checkpoint or export.
  Recognizer(Context& ctx, const std::filesystem::path& model, const SearchOptions& search = {});

  /// Another recogniser on the same weights, with its own language model, hot words and beam.
  Recognizer with_search(const SearchOptions& search) const;

  /// Of the mono samples that `transcribe` takes.
  int sample_rate() const;

  /// What a user should be told about the two models, such as that a language model's case was folded.
  const std::vector<std::string>& notes() const;

  /// A recording of over 30 seconds is cut at its pauses.
  Transcript transcribe(std::span<const float> samples) const;
  /// Faster than one at a time, with the same results. A batch that does not fit the memory is split.
  std::vector<Transcript> transcribe_batch(std::span<const std::vector<float>> recordings) const;

  bool can_stream() const;
  /// Throws, saying why, if the model cannot.
  Stream stream(const StreamOptions& options = {}) const;

  /// Times the words of a known transcript, which keep their case and punctuation.
  Transcript align(std::span<const float> samples, std::string_view text) const;

  /// Text as the model's training transcripts were normalised, to compare with what it writes.
  std::string normalize(std::string_view text) const;

 private:
  std::shared_ptr<const Transcriber> transcriber_;
};

}  // namespace asr
