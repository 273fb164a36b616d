#include "inputs.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "asr/core/check.h"

namespace asr::app {
namespace {

namespace fs = std::filesystem;

// Containers that cannot be read are included, so that they are reported and not passed over.
bool looks_like_audio(const fs::path& path) {
  constexpr std::array extensions{".aac", ".aif", ".aifc", ".aiff", ".au",  ".caf", ".flac", ".m4a",  ".mp3",
                                  ".oga", ".ogg", ".opus", ".rf64", ".sph", ".w64", ".wav",  ".webm", ".wma"};
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return !path.filename().string().starts_with('.') && std::ranges::count(extensions, extension) > 0;
}

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> files;
  std::set<fs::path> visited{fs::canonical(folder)};  // links can form a circle
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
  for (; entry != fs::recursive_directory_iterator(); ++entry) {
    if (entry->is_directory()) {
      if (!visited.insert(fs::canonical(*entry)).second) entry.disable_recursion_pending();
    } else if (looks_like_audio(*entry)) {
      files.push_back(entry->path().string());
    }
  }
  require(!files.empty(), "{}: there are no audio files in this folder", folder);
  std::ranges::sort(files);
  return files;
}

}  // namespace

Manifest list_recordings(std::span<const std::string> paths) {
  Manifest inputs;
  for (const std::string& path : paths) {
    std::error_code reported_when_read;
    for (const std::string& file :
         fs::is_directory(path, reported_when_read) ? files_in(path) : std::vector{path}) {
      inputs.utterances.push_back({.audio = file});
    }
  }
  return inputs;
}

}  // namespace asr::app
