#pragma once

#include <functional>
#include <stop_token>

#include "asr/server/served_model.h"
#include "protocol/message.h"

namespace asr::server {

struct TranscriptionCall {
  std::string_view body;
  std::string boundary;
  bool translates = false;
  double max_seconds;
  std::stop_token stop;
  /// With stream=true, this takes the start of the reply: the headers, and then some more of the body each
  /// time.
  std::function<void(Reply part)> send_part;
};

/// Answers one of OpenAI's two audio endpoints, and never throws. If parts have been sent, the reply's body
/// is the last of them.
Reply answer_transcription(ServedModel& model, const TranscriptionCall& call);

}  // namespace asr::server
