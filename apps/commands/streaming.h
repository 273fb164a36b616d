#pragma once

#include "asr/inference/transcriber.h"
#include "asr/models/stream.h"
#include "options/command_line.h"

namespace asr::app {

/// `asr decode --stream`.
class StreamArguments {
 public:
  void define(Options& options);
  /// Throws if one of the other options is given without --stream.
  bool is_asked_for(const std::string& format) const;

  /// Prints each utterance as it ends. An interrupt ends the last.
  void transcribe(const std::shared_ptr<const Transcriber>& transcriber, const std::string& input,
                  const std::string& format) const;

 private:
  bool stream_ = false;
  bool partials_ = false;
  std::optional<Index> rate_;
  std::optional<double> pause_;
};

}  // namespace asr::app
