#pragma once

#include "asr/core/tensor.h"

namespace asr::test {

/// A planted fault: doubles so many floats in place, and declares only that it reads them.
void run_understated_kernel(Context& ctx, Index count);

}  // namespace asr::test
