#pragma once

#include "asr/data/manifest.h"
#include "asr/decoder/transcript.h"

namespace asr::app {

/// Prints a stream's results as they come. `seconds` is how much of it has been read.
class StreamPrinter {
 public:
  /// Without `json_partials`, partial results are shown only on a terminal, and then rubbed out.
  StreamPrinter(const std::string& input, std::string format, bool json_partials);

  bool wants_partials() const { return json_partials_ || on_terminal_; }
  /// Unless its text is the same as the last one's.
  void print_partial(const Transcript& transcript, double seconds);
  void print_final(const Transcript& transcript, double seconds);
  /// One with no words is printed only if it is all that there was.
  void print_last(const Transcript& transcript, double seconds);

 private:
  void show(const std::string& text);

  Utterance input_;
  std::string format_;
  bool json_partials_;
  bool on_terminal_;
  std::string partial_;
  Index utterances_ = 0;
  Index cues_ = 0;
};

}  // namespace asr::app
