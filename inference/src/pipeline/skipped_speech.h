#pragma once

// A transducer can skip whole sentences of a long chunk, and then get them right in shorter pieces.

#include <functional>

#include "pipeline/chunk_merger.h"

namespace asr {

/// Returns a result for each chunk of a window.
using WindowDecoder = std::function<std::vector<ChunkResult>(AudioWindow&)>;

/// Finds the chunks whose results pass over some seconds of sound or are truncated, and decodes them again in
/// phrases. The new result replaces the old only if it has several words more, so that music and noise gain
/// no stray word.
void recover_skipped_speech(const Chunker& chunker, AudioWindow& window, std::span<ChunkResult> results,
                            const WindowDecoder& decode);

}  // namespace asr
