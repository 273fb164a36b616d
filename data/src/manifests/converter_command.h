#pragma once

#include "asr/data/manifest.h"

namespace asr {

/// Interprets a command from Kaldi's wav.scp without running it. If it only converts one file to WAV, this
/// sets the utterance's audio file and channel. Returns false for any other command, since its output could
/// differ from the file's audio.
bool read_converter_command(std::string_view command, Utterance& utterance);

}  // namespace asr
