#pragma once

#include <span>

#include "asr/data/manifest.h"

namespace asr::app {

/// The paths, with each folder replaced by the audio files in it and its subfolders.
Manifest list_recordings(std::span<const std::string> paths);

}  // namespace asr::app
