#pragma once

// Divides timed words into subtitles, by the rules that subtitling guides share.

#include <span>
#include <string>
#include <vector>

#include "asr/decoder/transcript.h"

namespace asr {

class Script;

/// One subtitle, with its times in seconds.
struct Cue {
  double start;
  double end;
  std::vector<std::string> lines;
};

/// The widest line. A Chinese, Japanese or Korean character takes two columns.
constexpr int subtitle_columns = 42;

/// Groups words into subtitles of up to two lines and 7 seconds, which break at sentences, clauses and pauses
/// where they can. Each stays long enough to be read, unless the next one starts or `audio_end` comes first.
std::vector<Cue> cues_of(std::span<const Word> words, double audio_end, int columns = subtitle_columns);
/// Keeps the script's own subtitles, with times from the alignment. Only a plain-text line that is too long
/// for one subtitle is split.
std::vector<Cue> cues_of(const Transcript& aligned, const Script& script, double audio_end);

}  // namespace asr
