#pragma once

#include "asr/models/recognizer.h"
#include "options/command_line.h"

namespace asr::app {

/// The flags of `asr decode --stream`, and its main loop.
class StreamArguments {
 public:
  void define(Options& parent);
  /// Returns whether --stream was given. Throws if another streaming flag was given without it.
  bool is_asked_for(const std::string& format) const;

  /// Prints each utterance as it ends. Ctrl-C ends the current utterance, and the stream.
  void transcribe(const Recognizer& recognizer, const std::string& input, const std::string& format) const;

 private:
  bool stream_ = false;
  bool partials_ = false;
  std::optional<Index> rate_;
  std::optional<double> pause_;
};

}  // namespace asr::app
