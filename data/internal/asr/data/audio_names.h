#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <string_view>

namespace asr {

/// Containers that cannot be read are included, so that they are reported and not passed over.
inline bool has_audio_extension(std::string_view path) {
  constexpr std::array extensions{".3gp", ".aac", ".ac3", ".aif",  ".aifc", ".aiff", ".amr",  ".ape",
                                  ".au",  ".avi", ".caf", ".flac", ".m4a",  ".m4b",  ".mka",  ".mkv",
                                  ".mov", ".mp2", ".mp3", ".mp4",  ".oga",  ".ogg",  ".opus", ".rf64",
                                  ".snd", ".sph", ".voc", ".w64",  ".wav",  ".webm", ".wma",  ".wv"};
  std::string extension(path.substr(std::min(path.rfind('.'), path.size())));
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return std::ranges::count(extensions, extension) > 0;
}

}  // namespace asr
