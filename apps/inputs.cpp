#include "inputs.h"

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/data/audio_names.h"

namespace asr::app {
namespace {

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> files = files_under(folder, &is_recording);
  require(!files.empty(), "{}: there are no audio files in this folder", folder);
  return files;
}

}  // namespace

Manifest list_recordings(std::span<const std::string> paths) {
  Manifest inputs;
  for (const std::string& path : paths) {
    for (const std::string& file : is_folder(path) ? files_in(path) : std::vector{path}) {
      // Opening a pipe waits for a writer, and nobody has named this one.
      if (std::error_code absent; file != path && std::filesystem::is_other(file, absent)) {
        inputs.skipped.push_back(
            {{}, file + ": is a pipe or a device, not a file; to read it, name it by itself"});
      } else {
        inputs.utterances.push_back({.audio = file});
      }
    }
  }
  return inputs;
}

}  // namespace asr::app
