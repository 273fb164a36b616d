#pragma once

#include "asr/core/tensor.h"

namespace asr::test {

/// A planted fault: doubles `count` floats in place, but declares only its reads as memory traffic.
void run_understated_kernel(Context& ctx, Index count);

}  // namespace asr::test
