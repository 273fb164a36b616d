#pragma once

// A transcript as the text of each output format, with its line ends.

#include <optional>
#include <string>

#include "asr/data/manifest.h"
#include "asr/decoder/transcript.h"
#include "script.h"

namespace asr::app {

inline const std::string vtt_header = "WEBVTT\n\n";

/// Only a stream says whether a result `is_final`.
std::string to_json_line(const Utterance& input, double duration, const Transcript& transcript,
                         std::optional<bool> is_final = {});

struct Cue {
  double start;
  double end;
  std::vector<std::string> lines{""};
};
/// Up to two lines of 42 characters and 7 seconds, as subtitlers' guides advise. A pause or a sentence's end
/// starts another.
std::vector<Cue> cues_of(std::span<const Word> words);
/// The script's own cues. Only a line of plain text that is too long for one is divided.
std::vector<Cue> cues_of(const Transcript& aligned, const Script& script);
/// "00:00:01,000 --> 00:00:02,500", with this decimal point.
std::string cue_times(double start, double end, char point);
/// `count` is of the cues in the file so far.
std::string to_srt(std::span<const Cue> cues, Index& count);
std::string to_vtt_cues(std::span<const Cue> cues);

/// Without the spaces and marks that NIST's tools would interpret.
std::string as_nist_field(std::string_view text);
std::string to_ctm(const std::string& name, const std::string& channel, const Transcript& transcript);
/// A line of sclite's.
std::string to_trn(const std::string& name, std::string_view text);

}  // namespace asr::app
