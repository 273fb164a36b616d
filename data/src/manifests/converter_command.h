#pragma once

#include "asr/data/manifest.h"

namespace asr {

/// Most commands in a wav.scp only turn one file into WAV, which we have no need of. For such a one, this
/// sets the utterance's file and channel. False for any other, whose output could be other sound than the
/// file's.
bool read_converter_command(std::string_view command, Utterance& utterance);

}  // namespace asr
