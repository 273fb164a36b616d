#pragma once

#include <cstdint>
#include <vector>

namespace asr {

/// One transcript's class indices.
using Labels = std::vector<std::int32_t>;

}  // namespace asr
