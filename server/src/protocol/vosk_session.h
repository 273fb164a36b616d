#pragma once

#include <optional>

#include "asr/data/live_audio.h"
#include "asr/server/options.h"
#include "asr/server/served_model.h"

namespace asr::server {

/// One client of Vosk's WebSocket protocol. The functions that take a message throw an `Error` if it is
/// wrong.
class VoskSession {
 public:
  struct Answer {
    std::string message;  ///< Empty if the protocol has no reply here.
    bool ends = false;
  };

  VoskSession(ServedModel& model, const ServerOptions& options)
      : model_(model), sample_rate_(options.stream_rate), endpointing_(options.endpointing) {}

  /// Takes {"config": ...}, {"reset": 1} or {"eof": 1}.
  Answer take_text(std::string_view message);
  /// Takes 16-bit mono PCM, or part of a WAV file. It always has a reply, because clients wait for one.
  Answer take_audio(std::string_view bytes, const std::stop_token& stop = {});
  /// Ends the current utterance, and returns it.
  std::string final_result();

  double seconds() const { return stream_ ? stream_->seconds() : 0; }

 private:
  std::string result_of(const Transcript& utterance) const;

  ServedModel& model_;
  int sample_rate_;
  StreamOptions endpointing_;
  SearchRequest search_;
  bool lists_words_ = true;
  bool lists_alternatives_ = false;
  std::optional<LiveAudio> audio_;
  std::shared_ptr<const Recognizer> recognizer_;
  std::optional<Stream> stream_;
};

}  // namespace asr::server
