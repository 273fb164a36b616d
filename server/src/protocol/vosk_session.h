#pragma once

#include <optional>

#include "asr/data/live_audio.h"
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

  VoskSession(ServedModel& model, int default_rate) : model_(model), sample_rate_(default_rate) {}

  /// Takes {"config": ...}, {"reset": 1} or {"eof": 1}.
  Answer take_text(std::string_view message);
  /// Takes 16-bit mono PCM, or part of a WAV file. It always has a reply, because clients wait for one.
  Answer take_audio(std::string_view bytes);
  /// Ends the current utterance, and returns it.
  std::string final_result();

  double seconds() const { return stream_ ? stream_->seconds() : 0; }

 private:
  std::string result_of(std::span<const Transcript> utterances) const;

  ServedModel& model_;
  int sample_rate_;
  SearchRequest search_;
  bool lists_words_ = true;
  bool lists_alternatives_ = false;
  std::optional<LiveAudio> audio_;
  std::shared_ptr<const Recognizer> recognizer_;
  std::optional<Stream> stream_;
};

}  // namespace asr::server
