#pragma once

#include "recognizer_state.h"

namespace asr {

/// Implements `Recognizer::align`. Every error names the recording. `heard_words`, unless it is null,
/// receives the model's own transcript.
Recognition align_recording(const LoadedModel& loaded, const AudioInput& audio, std::string_view text,
                            const AlignOptions& options, std::vector<Word>* heard_words = nullptr);

}  // namespace asr
