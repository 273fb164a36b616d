#pragma once

#include "asr/data/manifest.h"
#include "asr/decoder/transcript.h"
#include "asr/inference/subtitles.h"

namespace asr::app {

/// Prints the results of streaming recognition as they arrive. In each method, `seconds` is the amount of
/// audio that has been read so far.
class StreamPrinter {
 public:
  /// If `json_partials` is false, partial results are shown only on a terminal, and are erased afterwards.
  StreamPrinter(const std::string& input, std::string format, bool json_partials);

  bool wants_partials() const { return json_partials_ || on_terminal_; }
  /// Prints a partial result, unless its text is the same as the previous one's.
  void print_partial(const Transcript& transcript, double seconds);
  void print_final(const Transcript& transcript, double seconds);
  /// Prints the final result at the end of the stream. An empty result is printed only if it is the stream's
  /// only utterance, or if it replaces a partial result.
  void print_last(const Transcript& transcript, double seconds);

 private:
  void show(const std::string& text);
  std::vector<Cue> next_cues(const Transcript& transcript, double seconds);

  Utterance input_;
  std::string format_;
  bool json_partials_;
  bool on_terminal_;
  std::string partial_;
  Index utterances_ = 0;
  Index cues_ = 0;
  double last_cue_end_ = 0;
};

}  // namespace asr::app
