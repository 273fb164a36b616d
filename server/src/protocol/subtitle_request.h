#pragma once

#include <span>

#include "asr/decoder/transcript.h"
#include "protocol/message.h"

namespace asr::server {

/// The same SRT or WebVTT file as the command line writes.
Reply subtitle_reply(std::span<const Word> words, double audio_seconds, bool is_vtt);

/// Answers POST /subtitles, with which the page turns the words that it has into a file. The body is
/// {"format": "srt" or "vtt", "duration": SECONDS, "words": [{"word", "start", "end"}]}. It never throws.
Reply answer_subtitles(std::string_view body);

}  // namespace asr::server
