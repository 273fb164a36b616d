#pragma once

// Sets part of the training set aside for validation, when no dev set is given.

#include "asr/train/data_check.h"

namespace asr {

/// Moves about 8% of `train`, and at most half an hour, to the front of `dev`, as its first manifest. It
/// takes whole speakers or recordings where there are enough of them. Returns a description of what it took,
/// or an empty string if `train` is too small to spare any.
std::string hold_out(Dataset& train, Dataset& dev, int sample_rate, Random random);

}  // namespace asr
