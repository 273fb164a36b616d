#include "inputs.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "asr/core/check.h"
#include "asr/core/file.h"

namespace asr::app {
namespace {

namespace fs = std::filesystem;

// Containers that cannot be read are included, so that they are reported and not passed over.
bool looks_like_audio(const fs::path& path) {
  constexpr std::array extensions{".3gp", ".aac", ".ac3", ".aif",  ".aifc", ".aiff", ".amr",  ".ape",
                                  ".au",  ".avi", ".caf", ".flac", ".m4a",  ".m4b",  ".mka",  ".mkv",
                                  ".mov", ".mp2", ".mp3", ".mp4",  ".oga",  ".ogg",  ".opus", ".rf64",
                                  ".snd", ".sph", ".voc", ".w64",  ".wav",  ".webm", ".wma",  ".wv"};
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return std::ranges::count(extensions, extension) > 0;
}

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> files = files_under(folder, &looks_like_audio);
  require(!files.empty(), "{}: there are no audio files in this folder", folder);
  return files;
}

}  // namespace

Manifest list_recordings(std::span<const std::string> paths) {
  Manifest inputs;
  for (const std::string& path : paths) {
    for (const std::string& file : is_folder(path) ? files_in(path) : std::vector{path}) {
      inputs.utterances.push_back({.audio = file});
    }
  }
  return inputs;
}

}  // namespace asr::app
