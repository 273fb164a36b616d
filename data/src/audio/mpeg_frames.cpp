// Parses the frame headers of MPEG audio layers II and III (ISO 11172-3 and 13818-3).

#include <array>

#include "audio/parts.h"

namespace asr {
namespace {

struct Frame {
  Index size = 0;  // Frame size in bytes, or 0 if there is no valid frame.
  // The header fields that all frames of one stream share: version, layer, sample rate, and mono or stereo.
  Index kind = 0;
  Index side_end = 0;
  Index samples = 0;

  explicit operator bool() const { return size > 0; }
};

Frame frame_at(ByteRange bytes, Index at) {
  static constexpr std::array<std::array<Index, 15>, 3> kilobits{{
      {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},  // MPEG-1 layer II
      {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},   // MPEG-1 layer III
      {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},       // MPEG-2 and 2.5
  }};
  static constexpr std::array<Index, 3> rates{44100, 48000, 32000};
  // The divisor of the sample rate, indexed by MPEG version.
  static constexpr std::array<Index, 4> rate_divisors{4, 0, 2, 1};
  const Index header = bytes.big_endian(at, 4);
  const auto field = [&](int shift, int bits) { return (header >> shift) % (Index{1} << bits); };
  const Index version = field(19, 2);
  const Index layer = 4 - field(17, 2);
  const Index bit_rate = field(12, 4);
  const Index rate = field(10, 2);
  if (field(21, 11) != 0x7FF || version == 1 || (layer != 2 && layer != 3) || bit_rate % 15 == 0 || rate == 3)
    return {};

  const bool mpeg1 = version == 3;
  const bool mono = field(6, 2) == 3;
  const Index samples = layer == 3 && !mpeg1 ? 576 : 1152;
  const Index bits = samples * 1000 * kilobits[mpeg1 ? layer - 2 : 2][bit_rate];
  const Index side_bytes = std::array{17, 9, 32, 17}[(mpeg1 ? 2 : 0) + (mono ? 1 : 0)];
  return {.size = (bits / 8 / (rates[rate] / rate_divisors[version])) + field(9, 1),
          .kind = (((field(17, 4) * 4) + rate) * 2) + (mono ? 1 : 0),
          .side_end = at + 4 + side_bytes,
          .samples = samples};
}

// True for a Xing or Info frame, which an encoder writes first, and which holds metadata instead of audio.
bool is_info_frame(ByteRange bytes, const Frame& frame) {
  return bytes.has(frame.side_end, "Xing") || bytes.has(frame.side_end, "Info");
}

// True if a run of MPEG frames starts here. Arbitrary bytes often look like one frame header, but rarely like
// four in a row.
bool starts_run(ByteRange bytes, Index start) {
  const Frame first = frame_at(bytes, start);
  Index at = start;
  for (int count = 0; first && count < 4; ++count) {
    const Frame frame = frame_at(bytes, at);
    if (frame.kind != first.kind) return is_info_frame(bytes, first) || (start == 0 && at == bytes.size());
    at += frame.size;
  }
  return static_cast<bool>(first);
}

}  // namespace

std::optional<Part> find_mpeg(ByteRange bytes, Index reach) {
  Index start = 0;
  reach = std::min(reach, bytes.size());
  while (start < reach && !starts_run(bytes, start)) ++start;
  if (start == reach) return std::nullopt;
  bytes = bytes.from(start);

  const Frame first = frame_at(bytes, 0);
  const bool counted = is_info_frame(bytes, first) && bytes.big_endian(first.side_end + 4, 4) % 2 == 1;
  const Index promised = counted ? bytes.big_endian(first.side_end + 8, 4) : 0;
  Index end = first.size;
  Index frames = 0;
  for (; promised == 0 || frames < promised; ++frames) {
    const Frame frame = frame_at(bytes, end);
    if (frame.kind != first.kind || end + frame.size > bytes.size() || is_info_frame(bytes, frame)) break;
    end += frame.size;
  }
  // One missing frame is tolerated, because some encoders include the Xing frame in their frame count.
  return Part{.bytes = bytes.first(end),
              .rest = bytes.from(end),
              .mpeg = true,
              .cut_short = frames + 1 < promised,
              .mpeg_samples = frames * first.samples};
}

}  // namespace asr
