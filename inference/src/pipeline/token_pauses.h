#pragma once

#include <vector>

#include "asr/decoder/path.h"

namespace asr {

/// Cross-attention turns to a token a little before it is said. This moves the boundaries between tokens
/// later, but never past the end of a pause. `has_sound` has an entry for each frame.
void delay_tokens(Path& path, const std::vector<bool>& has_sound, double frame_seconds);

/// An attention decoder's tokens follow each other with no gap, so they take in the pauses around them. This
/// shrinks each to the sound that it is most likely for. `has_sound` has an entry for each frame.
void trim_pauses(Path& path, std::span<const std::string> spellings, const std::vector<bool>& has_sound,
                 double frame_seconds);

}  // namespace asr
