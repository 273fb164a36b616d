#pragma once

#include <mutex>

#include "asr/asr.h"
#include "asr/inference/transcriber.h"

// NOLINTBEGIN(readability-identifier-naming): the interface's names

struct asr_context {
  std::unique_ptr<asr::Context> ctx;
};

struct asr_language_model {
  std::shared_ptr<const asr::LanguageModel> model;
};

struct asr_model {
  /// As its search now stands.
  std::shared_ptr<const asr::Transcriber> current() const {
    const std::scoped_lock lock(mutex);
    return transcriber;
  }

  std::shared_ptr<asr::Context> ctx;
  std::string alphabet;
  mutable std::mutex mutex;  // of the rest
  std::shared_ptr<const asr::Transcriber> transcriber;
  std::string notes;
};

// NOLINTEND(readability-identifier-naming)

namespace asr::capi {

std::unique_ptr<Context> open_context(const asr_options* options);
std::vector<float> to_floats(std::span<const std::int16_t> samples);
/// For `asr_transcript_free`.
asr_transcript* hand_over(Transcript transcript);

}  // namespace asr::capi
