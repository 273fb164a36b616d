#pragma once

#include "asr/core/function_ref.h"
#include "asr/decoder/error_rate.h"
#include "asr/decoder/language_model.h"

namespace asr {

/// Finds the language model weight and word bonus with the fewest word errors, breaking ties by character
/// errors. It searches a coarse grid, and then takes ever smaller steps around the best point. `measure` is
/// called about 60 times, never twice for the same point.
LmWeights tune_weights(FunctionRef<ErrorRates(const LmWeights&)> measure);

}  // namespace asr
