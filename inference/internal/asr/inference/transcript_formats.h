#pragma once

// Writes transcripts as JSON lines, SRT and WebVTT subtitles, and NIST's CTM and TRN. Each result ends in a
// newline.

#include <optional>
#include <string>

#include "asr/data/manifest.h"
#include "asr/decoder/transcript.h"
#include "asr/inference/subtitle_script.h"
#include "asr/inference/subtitles.h"

namespace asr {

inline const std::string vtt_header = "WEBVTT\n\n";

/// `is_final` is given only in streaming, where it tells a final result from a partial one.
std::string to_json_line(const Utterance& input, double duration, const Transcript& transcript,
                         std::optional<bool> is_final = {});

/// Formats a time range such as "00:00:01,000 --> 00:00:02,500", with `point` as the decimal separator.
std::string cue_times(double start, double end, char point);
/// `count` is the number of subtitles already in the file, and is updated.
std::string to_srt(std::span<const Cue> cues, Index& count);
std::string to_vtt_cues(std::span<const Cue> cues);

/// Replaces the spaces and punctuation that NIST's scoring tools would interpret.
std::string as_nist_field(std::string_view text);
std::string to_ctm(const std::string& name, const std::string& channel, const Transcript& transcript);
/// One line of a TRN file for sclite: the text, then the utterance's id in parentheses.
std::string to_trn(const std::string& name, std::string_view text);

}  // namespace asr
