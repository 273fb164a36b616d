#include "audio/foreign.h"

#include <fmt/format.h>

#include <array>

#include "asr/core/check.h"
#include "asr/core/shell.h"
#include "audio/parts.h"

namespace asr {
namespace {

using namespace std::string_view_literals;

struct Signature {
  Index at;
  std::string_view mark;
  std::string_view name;
};

constexpr std::array containers{
    Signature{4, "ftyp", "MP4 (M4A, MOV or 3GP)"},
    Signature{4, "moov", "QuickTime"},
    Signature{0, "\x1A\x45\xDF\xA3", "WebM or Matroska"},
    Signature{0, "\xFF\xF1", "AAC"},
    Signature{0, "\xFF\xF9", "AAC"},
    Signature{0, "\x30\x26\xB2\x75", "Windows Media (WMA)"},
    Signature{0, "#!AMR", "AMR"},
    Signature{8, "AVI ", "AVI"},
    Signature{0, "FLV", "Flash Video"},
    Signature{0, "\x0B\x77", "AC-3"},
    Signature{0, "wvpk", "WavPack"},
    Signature{0, "MAC ", "Monkey's Audio"},
    Signature{0, "ajkg", "shorten"},
    Signature{0, "\0\0\1\xBA"sv, "MPEG video"},
};

constexpr std::array others{
    Signature{0, "version https://git-lfs", "is only a Git LFS pointer to the recording; run git lfs pull"},
    Signature{0, "PK\3\4", "is a ZIP archive, not audio; unpack it"},
    Signature{0, "\x1F\x8B", "is compressed with gzip; unpack it"},
    Signature{257, "ustar", "is a tar archive, not audio; unpack it"},
    Signature{0, "\0\5\x16\7"sv, "is the metadata that macOS keeps beside a file, not audio; leave it out"},
};

// ffmpeg would take a leading dash for an option, and a colon for a protocol's.
std::string ffmpeg_command(const std::string& path, std::string_view input_options = "") {
  const bool plain = path.starts_with('/') || (!path.starts_with('-') && path.find(':') == std::string::npos);
  const std::string file = plain ? path : "./" + path;
  const std::string converted = path.starts_with("/dev/") ? "converted.wav" : file + ".wav";
  return fmt::format("ffmpeg {}-i {} {}", input_options, shell_quoted(file), shell_quoted(converted));
}

bool is_text(std::string_view start) {
  const auto is_control = [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < ' '); };
  const auto is_space = [](char byte) { return byte == ' ' || byte == '\n'; };
  return std::ranges::none_of(start, is_control) &&
         (start.size() < 256 || std::ranges::any_of(start, is_space));
}

std::string describe_text(std::string_view start) {
  const auto mentions = [&](std::string_view word) { return start.find(word) != std::string::npos; };
  return mentions("<html") || mentions("<HTML") || mentions("<!DOCTYPE") || mentions("<!doctype")
             ? "is a web page (HTML), not audio; fetch the recording again"
             : "is text, not audio; give the recording, or give a list of recordings as --manifest";
}

bool is_transport_stream(ByteRange bytes) {
  const auto has_packets = [&](Index first, Index size) {
    return std::ranges::all_of(std::array{0, 1, 2, 3},
                               [&](Index packet) { return bytes.has(first + (size * packet), "G"); });
  };
  return has_packets(0, 188) || has_packets(4, 192);
}

}  // namespace

std::string describe_foreign(const std::string& path, ByteRange bytes) {
  bytes = after_tags(bytes);
  const auto convert = [&](std::string_view name) {
    return fmt::format("is {}, which asr does not read; convert it: {}", name, ffmpeg_command(path));
  };
  if (bytes.empty()) return "has a tag but no audio; if it is cut short, copy or fetch it again";
  for (const auto& [at, mark, name] : containers) {
    if (bytes.has(at, mark)) return convert(name);
  }
  for (const auto& [at, mark, fault] : others) {
    if (bytes.has(at, mark)) return std::string(fault);
  }
  const std::string start(bytes.view(0, 1024));
  if (start.starts_with("NIST_1A") && start.find("shorten") != std::string::npos)
    return convert("SPHERE with shorten compression");
  if (is_transport_stream(bytes)) return convert("an MPEG transport stream");
  return is_text(start) ? describe_text(start) : "";
}

void refuse_text(const std::string& path, std::string_view start) {
  constexpr std::size_t enough = 4096;  // SPHERE's header is text
  if (start.size() >= enough && is_text(start)) fail("{}: {}", path, describe_text(start));
}

bool has_media_signature(ByteRange bytes) {
  constexpr std::array sounds{Signature{8, "WAVE"}, Signature{8, "AIFF"}, Signature{8, "AIFC"},
                              Signature{0, "fLaC"}, Signature{0, "OggS"}, Signature{0, "NIST_1A"},
                              Signature{0, "caff"}, Signature{0, ".snd"}};
  const auto is_there = [&](const Signature& each) { return bytes.has(each.at, each.mark); };
  const bool is_picture =
      bytes.has(8, "hei") || bytes.has(8, "mif1") || bytes.has(8, "avif");  // in MP4's container
  if (is_picture || (!bytes.has(0, "NIST_1A") && is_text(bytes.view(0, 1024)))) return false;
  return std::ranges::any_of(sounds, is_there) || std::ranges::any_of(containers, is_there) ||
         is_transport_stream(bytes) || find_mpeg(after_tags(bytes), 1).has_value();
}

std::string describe_unreadable(const std::string& path, std::string_view refusal) {
  if (!refusal.empty())
    return fmt::format("is damaged, or in a coding that asr does not read (\"{}\"); convert it: {}", refusal,
                       ffmpeg_command(path));
  return fmt::format(
      "has no header of a format that asr reads. Convert it with ffmpeg; if it is bare samples, give their "
      "format and rate too: {}",
      ffmpeg_command(path, "-f s16le -ar 16000 -ac 1 "));
}

}  // namespace asr
