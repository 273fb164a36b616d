#pragma once

#include "asr/data/manifest.h"

namespace asr {

/// Replaces each path as written by one that opens, or else by the one to name as missing.
///
/// All relative paths start from one of `bases`: the first under which any is found. Choosing for each row
/// would let a namesake elsewhere stand in for a lost clip.
void locate_audio(std::span<Utterance> utterances, std::span<const std::filesystem::path> bases);

}  // namespace asr
