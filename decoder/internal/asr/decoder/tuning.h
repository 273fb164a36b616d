#pragma once

#include "asr/core/function_ref.h"
#include "asr/decoder/error_rate.h"
#include "asr/decoder/language_model.h"

namespace asr {

/// The weights with the fewest word errors, and among equals the fewest character errors: from a coarse grid,
/// then ever smaller steps around the best. `measure` is called about 60 times, and once for each point.
LmWeights tune_weights(FunctionRef<ErrorRates(const LmWeights&)> measure);

}  // namespace asr
