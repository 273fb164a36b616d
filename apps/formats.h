#pragma once

// A transcript as the text of each output format, with its line ends.

#include <string>

#include "asr/data/manifest.h"
#include "asr/decoder/transcript.h"

namespace asr::app {

std::string to_json_line(const Utterance& input, double duration, const Transcript& transcript);
std::string to_srt(const Transcript& transcript);
std::string to_vtt(const Transcript& transcript);
std::string to_ctm(const std::string& name, const Transcript& transcript);
/// A line of sclite's.
std::string to_trn(const std::string& name, std::string_view text);

}  // namespace asr::app
