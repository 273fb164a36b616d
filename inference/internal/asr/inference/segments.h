#pragma once

#include <span>

#include "asr/decoder/transcript.h"

namespace asr {

struct Segment {
  double start;
  double end;
  std::string text;
  int channel;
};

/// Groups words into sentences, in the order of their starts. A long pause also ends a segment, as it does a
/// subtitle, and none runs past 30 s unless one word does.
std::vector<Segment> segments_of(std::span<const Word> words);

}  // namespace asr
