#pragma once

#include "asr/data/manifest.h"

namespace asr {

/// Resolves the audio paths of a manifest. A path that cannot be found is replaced by the path to report as
/// missing. All relative paths use the same one of `bases`: the first under which any file is found. Choosing
/// a base per row could replace a missing clip with an unrelated file of the same name.
void locate_audio(std::span<Utterance> utterances, std::span<const std::filesystem::path> bases);

}  // namespace asr
