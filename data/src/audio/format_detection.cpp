#include "audio/format_detection.h"

#include <fmt/format.h>

#include <array>

#include "asr/core/check.h"
#include "asr/core/shell.h"
#include "audio/ffmpeg/ffmpeg.h"
#include "audio/parts.h"

namespace asr {
namespace {

using namespace std::string_view_literals;

struct Signature {
  Index at;
  std::string_view mark;
};

constexpr std::array containers{
    Signature{4, "ftyp"},
    Signature{4, "moov"},
    Signature{0, "\x1A\x45\xDF\xA3"},  // MP4, QuickTime, Matroska
    Signature{0, "\xFF\xF1"},
    Signature{0, "\xFF\xF9"},
    Signature{0, "\x0B\x77"},  // AAC twice, AC-3
    Signature{0, "\x30\x26\xB2\x75"},
    Signature{0, "\0\0\1\xBA"sv},  // Windows Media, MPEG video
    Signature{0, "#!AMR"},
    Signature{8, "AVI "},
    Signature{0, "FLV"},
    Signature{0, "wvpk"},
    Signature{0, "MAC "},
    Signature{0, "ajkg"},  // WavPack, Monkey's Audio, shorten
};

// A kind of file that is given as audio by mistake.
struct NotAudio {
  Signature signature;
  std::string_view name;
  std::string_view hint;
};

constexpr std::array not_audio{
    NotAudio{{0, "version https://git-lfs"}, "only a Git LFS pointer to the recording", "run git lfs pull"},
    NotAudio{{0, "PK\3\4"}, "a ZIP archive, not audio", "unpack it"},
    NotAudio{{0, "\x1F\x8B"}, "compressed with gzip", "unpack it"},
    NotAudio{{257, "ustar"}, "a tar archive, not audio", "unpack it"},
    NotAudio{{0, "\0\5\x16\7"sv}, "the metadata that macOS keeps beside a file, not audio", "leave it out"},
};

bool is_text(std::string_view start) {
  const auto is_control = [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < ' '); };
  const auto is_space = [](char byte) { return byte == ' ' || byte == '\n'; };
  return std::ranges::none_of(start, is_control) &&
         (start.size() < 256 || std::ranges::any_of(start, is_space));
}

[[noreturn]] void fail_as_text(const std::string& path, std::string_view start) {
  const auto mentions = [&](std::string_view word) { return start.find(word) != std::string::npos; };
  if (mentions("<html") || mentions("<HTML") || mentions("<!DOCTYPE") || mentions("<!doctype"))
    fail("{}: is a web page (HTML), not audio; fetch the recording again", path);
  fail(for_setting("manifest"),
       "{}: is text, not audio; give the recording, or give a list of recordings as a manifest", path);
}

bool is_transport_stream(ByteRange bytes) {
  const auto has_packets = [&](Index first, Index size) {
    return std::ranges::all_of(std::array{0, 1, 2, 3},
                               [&](Index packet) { return bytes.has(first + (size * packet), "G"); });
  };
  return has_packets(0, 188) || has_packets(4, 192);
}

}  // namespace

bool needs_ffmpeg(ByteRange bytes) {
  bytes = after_tags(bytes);
  const auto is_there = [&](const Signature& each) { return bytes.has(each.at, each.mark); };
  return std::ranges::any_of(containers, is_there) || is_transport_stream(bytes) ||
         (bytes.has(0, "NIST_1A") && bytes.view(0, 1024).find("shorten") != std::string_view::npos);
}

void refuse_if_not_audio(const std::string& path, ByteRange bytes) {
  bytes = after_tags(bytes);
  require(!bytes.empty(), "{}: has a tag but no audio; if it is cut short, copy or fetch it again", path);
  for (const auto& [signature, name, hint] : not_audio)
    require(!bytes.has(signature.at, signature.mark), "{}: is {}; {}", path, name, hint);
  if (const std::string start(bytes.view(0, 1024)); is_text(start)) fail_as_text(path, start);
}

void refuse_text(const std::string& path, std::string_view start) {
  constexpr std::size_t enough = 4096;  // Fewer bytes could be just the text header of a SPHERE file.
  if (start.size() >= enough && is_text(start)) fail_as_text(path, start);
}

bool has_media_signature(ByteRange bytes) {
  constexpr std::array audio_formats{Signature{8, "WAVE"}, Signature{8, "AIFF"}, Signature{8, "AIFC"},
                                     Signature{0, "fLaC"}, Signature{0, "OggS"}, Signature{0, "NIST_1A"},
                                     Signature{0, "caff"}, Signature{0, ".snd"}};
  const auto is_there = [&](const Signature& each) { return bytes.has(each.at, each.mark); };
  // HEIF and AVIF images use the MP4 container too.
  const bool is_picture = bytes.has(8, "hei") || bytes.has(8, "mif1") || bytes.has(8, "avif");
  if (is_picture || (!bytes.has(0, "NIST_1A") && is_text(bytes.view(0, 1024)))) return false;
  return std::ranges::any_of(audio_formats, is_there) || needs_ffmpeg(bytes) ||
         find_mpeg(after_tags(bytes), 1).has_value();
}

void refuse_unreadable(const std::string& path, ByteRange bytes, std::string_view reason) {
  const std::string raw_command = ffmpeg_command(path, "-f s16le -ar 16000 -ac 1 ");
  if (is_ffmpeg_installed()) {
    require(reason.empty(),
            "{}: is cut short, damaged or in a codec that is not supported (\"{}\"); copy or export it again",
            path, reason);
    fail(
        "{}: has no header of a supported audio format; if it is raw PCM, convert it, giving its format and "
        "rate: {}",
        path, raw_command);
  }
  constexpr std::string_view install =
      "install FFmpeg (apt install ffmpeg), with ffmpeg and ffprobe on the PATH";
  require(!needs_ffmpeg(bytes), ErrorKind::unsupported,
          "{}: needs FFmpeg, as M4A, MP4, WebM, shorten and most other compressed formats do; {}", path,
          install);
  require(reason.empty(), "{}: is damaged, or uses a codec that needs FFmpeg (\"{}\"); {}", path, reason,
          install);
  fail("{}: has no header of a format that can be read without FFmpeg; {}. If it is raw PCM, convert it: {}",
       path, install, raw_command);
}

// Some paths get a "./" prefix, because ffmpeg takes a
// leading dash for an option and a colon for a protocol.
std::string ffmpeg_command(const std::string& path, std::string_view input_options) {
  const bool plain = path.starts_with('/') || (!path.starts_with('-') && path.find(':') == std::string::npos);
  const std::string file = plain ? path : "./" + path;
  const std::string converted = path.starts_with("/dev/") ? "converted.wav" : file + ".wav";
  return fmt::format("ffmpeg {}-i {} {}", input_options, shell_quoted(file), shell_quoted(converted));
}

}  // namespace asr
