#pragma once

// Joins the transcripts of a recording's channels, such as the two sides of a call, into a dialogue.

#include <span>
#include <string>
#include <vector>

#include "asr/decoder/transcript.h"

namespace asr {

/// What one channel says before another takes over. Turns overlap in time where speakers talk at once.
struct Turn {
  int channel;
  double start;
  double end;
  std::string text;
};

/// Groups words that are in time order into turns, in the order of their starts. A turn ends only at a pause
/// or at the end of a sentence. Words without a channel give no turns.
std::vector<Turn> turns_of(std::span<const Word> words);

/// Merges the transcripts of channels 1, 2 and so on. The words are in time order, and the text is the
/// turns'.
Transcript merge_channels(std::vector<Transcript> channels);

}  // namespace asr
