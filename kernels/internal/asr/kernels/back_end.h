#pragma once

#include <string>

#include "asr/core/context.h"

namespace asr::kernels {

struct BackEndInfo {
  std::string hardware;  ///< For example "2 threads, AVX-512" or "NVIDIA T4, 14.6 GiB".
  Precision precision;   ///< The matmul precision in use; never `Precision::automatic`.
};

/// Initialises the context's CPU or GPU back end, so that a broken library or an unsupported precision throws
/// now, not at the first kernel.
BackEndInfo start_back_end(Context& ctx);

/// One line that describes the device, such as "cpu, 2 threads, AVX-512, bf16 matmul".
std::string describe(Context& ctx);

}  // namespace asr::kernels
