#include "asr/data/audio_names.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "asr/core/error.h"
#include "audio/format_detection.h"

namespace asr {

bool has_audio_extension(std::string_view path) {
  // .ts and .mts are left to the signature, because TypeScript uses them too.
  constexpr std::array extensions{
      ".3g2", ".3gp", ".aac", ".ac3",  ".aif",  ".aifc", ".aiff", ".amr",  ".ape",  ".asf",  ".au",  ".avi",
      ".awb", ".caf", ".dss", ".dts",  ".eac3", ".f4v",  ".flac", ".flv",  ".m2ts", ".m4a",  ".m4b", ".m4v",
      ".mka", ".mkv", ".mov", ".mp2",  ".mp3",  ".mp4",  ".mpc",  ".mpeg", ".mpg",  ".mpga", ".mxf", ".nut",
      ".oga", ".ogg", ".ogv", ".opus", ".rf64", ".rm",   ".rmvb", ".snd",  ".sph",  ".spx",  ".tta", ".vob",
      ".voc", ".w64", ".wav", ".wave", ".weba", ".webm", ".wma",  ".wmv",  ".wtv",  ".wv"};
  std::string extension(path.substr(std::min(path.rfind('.'), path.size())));
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return std::ranges::count(extensions, extension) > 0;
}

bool is_recording(const std::filesystem::path& path) {
  if (has_audio_extension(path.string())) return true;
  if (std::error_code broken_link; !std::filesystem::is_regular_file(path, broken_link)) return false;
  try {
    WindowedFile file(path);
    return has_media_signature(ByteRange(file));
  } catch (const Error&) {
    return false;  // The file is unreadable and has no audio extension.
  }
}

}  // namespace asr
