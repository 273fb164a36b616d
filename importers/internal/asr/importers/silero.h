#pragma once

#include <memory>
#include <string>

#include "asr/importers/download.h"
#include "asr/models/voice_detector.h"

namespace asr {

struct OptionalVoiceDetector {
  std::shared_ptr<const VoiceDetector> detector;  ///< Null if it is turned off, or could not be downloaded.
  std::string warning;                            ///< For the user, if it could not be downloaded.
};

/// Loads Silero VAD from the cache, and downloads it first if necessary. The environment variable ASR_VAD may
/// name its wheel or its safetensors file instead, or be "none". Throws if that file is unusable.
OptionalVoiceDetector load_voice_detector(const DownloadObserver& observer);

}  // namespace asr
