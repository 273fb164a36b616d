#pragma once

#include <filesystem>
#include <string_view>

namespace asr {

/// Containers that cannot be read are included, so that they are reported and not passed over.
bool has_audio_extension(std::string_view path);

/// Whether it has such an extension, or else starts as a sound or video file does.
bool is_recording(const std::filesystem::path& path);

}  // namespace asr
