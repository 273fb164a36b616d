#pragma once

#include <mutex>

#include "asr/asr.h"
#include "asr/models/recognizer.h"

// NOLINTBEGIN(readability-identifier-naming): these are the C interface's names

struct asr_context {
  std::unique_ptr<asr::Context> ctx;
};

struct asr_language_model {
  std::shared_ptr<const asr::LanguageModel> model;
};

struct asr_model {
  /// The recogniser with the search options that are set now.
  asr::Recognizer current() const {
    const std::scoped_lock lock(mutex);
    return recognizer;
  }

  asr::SearchOptions options;  // as they were given, with no default filled in
  asr::Recognizer recognizer;
  std::string notes;
  mutable std::mutex mutex;  // guards `recognizer` and `notes`
  std::mutex change_mutex;   // guards `options`, and is held while a new search is prepared
};

// NOLINTEND(readability-identifier-naming)

namespace asr::capi {

std::unique_ptr<Context> open_context(const asr_options* options);
std::vector<float> to_floats(std::span<const std::int16_t> samples);
/// Copies a transcript into C structs, which the caller frees with `asr_transcript_free`.
asr_transcript* hand_over(Transcript transcript);

}  // namespace asr::capi
