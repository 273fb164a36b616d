#pragma once

#include <memory>

#include "recognizer_state.h"
#include "streaming/segmenter.h"

namespace asr {

/// Streams with a causal model, which carries its state from block to block. The recogniser must outlive it.
std::unique_ptr<Segmenter> make_causal_segmenter(const RecognizerState& recognizer, double pause);

}  // namespace asr
