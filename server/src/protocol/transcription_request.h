#pragma once

#include <cstdint>
#include <span>

#include "asr/server/served_model.h"
#include "protocol/form.h"

namespace asr::server {

enum class ResponseFormat : std::uint8_t { json, text, srt, vtt, verbose_json };

/// A request to OpenAI's /v1/audio/transcriptions or /v1/audio/translations.
struct TranscriptionRequest {
  std::string_view audio;
  std::string file_name;
  SearchRequest search;
  ResponseFormat format = ResponseFormat::json;
  bool wants_words = false;
  bool wants_logprobs = false;
  bool streams = false;
  std::vector<std::string> ignored;  ///< The hints that were given, but that this model does not use.
};

/// Throws a `Refusal` that names the field, if one is wrong or asks for what the model cannot do.
TranscriptionRequest read_transcription_request(std::span<const FormField> form, const ServedModel& model,
                                                bool translates);

}  // namespace asr::server
