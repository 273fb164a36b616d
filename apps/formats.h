#pragma once

// A transcript as the text of each output format, with its line ends.

#include <optional>
#include <string>

#include "asr/data/manifest.h"
#include "asr/decoder/transcript.h"

namespace asr::app {

inline const std::string vtt_header = "WEBVTT\n\n";

/// Only a stream says whether a result `is_final`.
std::string to_json_line(const Utterance& input, double duration, const Transcript& transcript,
                         std::optional<bool> is_final = {});
/// `cues` counts those of the file so far.
std::string to_srt(const Transcript& transcript, Index& cues);
std::string to_vtt_cues(const Transcript& transcript);
std::string to_ctm(const std::string& name, const Transcript& transcript);
/// A line of sclite's.
std::string to_trn(const std::string& name, std::string_view text);

}  // namespace asr::app
