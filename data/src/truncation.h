#pragma once

#include <sndfile.h>

#include "asr/core/shape.h"

namespace asr {

/// Whether a sound, read to its end, gave less than its header promises. libsndfile mostly just shortens it.
bool is_cut_short(SNDFILE* sound, const SF_INFO& info, int descriptor, Index frames_read);

}  // namespace asr
