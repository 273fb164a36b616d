#pragma once

#include <string>

#include "asr/core/context.h"

namespace asr::kernels {

struct BackEndInfo {
  std::string hardware;  ///< "2 threads, AVX-512", or "NVIDIA T4, 14.6 GiB".
  Precision precision;   ///< Never automatic.
};

/// Starts the context's back end, so that a fault in its libraries or in the precision asked for throws now.
BackEndInfo start_back_end(Context& ctx);

/// "cpu, 2 threads, AVX-512, bf16 products".
std::string describe(Context& ctx);

}  // namespace asr::kernels
