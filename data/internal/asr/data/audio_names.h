#pragma once

#include <filesystem>
#include <string_view>

namespace asr {

/// True if the path has the extension of an audio or video file. Formats that need FFmpeg count even
/// without it, so that such files are reported as errors and not silently ignored.
bool has_audio_extension(std::string_view path);

/// True if the file has an audio or video extension, or starts with the signature of such a format.
bool is_recording(const std::filesystem::path& path);

}  // namespace asr
