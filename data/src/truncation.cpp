#include "truncation.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

namespace asr {
namespace {

using Text = std::array<char, 4096>;  // ends in a zero

// The number after `label`, or 0.
Index number_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  return at == std::string_view::npos ? 0 : std::strtoll(&text[at] + label.size(), nullptr, 10);
}

// The log has lines such as "data : 32000 (should be 11956)".
bool log_reports_missing_bytes(SNDFILE* sound) {
  // Of the samples in WAV, AIFF and AU, and of the whole file in W64 and RF64.
  constexpr std::array labels{"\ndata :", " SSND :", "Data Size   :", "riff :", "Riff size :"};
  // A writer to a pipe leaves a size of about 2 or 4 GiB, which promises nothing.
  constexpr Index placeholder = 0x7F000000;
  Text log{};
  sf_command(sound, SFC_GET_LOG_INFO, log.data(), log.size() - 1);
  const std::string_view text(log.data());
  return std::ranges::any_of(labels, [&](std::string_view label) {
    const std::size_t at = std::min(text.find(label), text.size());
    const std::string_view line = text.substr(at, text.find('\n', at + 1) - at);
    const Index promised = number_after(line, label);
    return line.find("should be") != std::string_view::npos && promised < placeholder &&
           promised > number_after(line, "should be") + 1;
  });
}

Index sphere_sample_count(int descriptor) {
  Text header{};
  return pread(descriptor, header.data(), 1024, 0) > 0 ? number_after(header.data(), "sample_count -i") : 0;
}

}  // namespace

bool is_cut_short(SNDFILE* sound, const SF_INFO& info, int descriptor, Index frames_read) {
  if (sf_error(sound) != SF_ERR_NO_ERROR) return true;
  const int container = info.format & SF_FORMAT_TYPEMASK;
  if (container == SF_FORMAT_MPEG) return false;                       // its length may be a guess
  if (info.frames == SF_COUNT_MAX) return container == SF_FORMAT_OGG;  // no last page
  // Some corpora count the samples of all channels.
  if (container == SF_FORMAT_NIST) {
    const Index promised = sphere_sample_count(descriptor);
    return frames_read < promised && frames_read * info.channels != promised;
  }
  return frames_read < info.frames || log_reports_missing_bytes(sound);
}

}  // namespace asr
