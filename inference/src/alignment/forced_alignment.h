#pragma once

#include "recognizer_state.h"

namespace asr {

/// Implements `Recognizer::align`. Every error names the recording.
Recognition align_recording(const LoadedModel& loaded, const AudioInput& audio, std::string_view text,
                            const AlignOptions& options);

}  // namespace asr
