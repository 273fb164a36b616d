#pragma once

#include <memory>

#include "recognizer_state.h"
#include "streaming/segmenter.h"

namespace asr {

/// Buffered streaming, for a model that needs the whole utterance. About once a second it decodes the latest
/// audio again, with some seconds of left context, and commits the words that have enough right context. The
/// recogniser must outlive it.
std::unique_ptr<Segmenter> make_buffered_segmenter(const RecognizerState& recognizer,
                                                   const StreamOptions& options);

}  // namespace asr
