#pragma once

#include <string>

#include "hub/json.h"

namespace asr::parakeet {

/// Decodes SentencePiece's precompiled character map (its normalisation rules) from base64. Throws if the map
/// is malformed, since SentencePiece follows its offsets without checking them.
std::string read_character_map(const hub::JsonValue& base64);

}  // namespace asr::parakeet
