#pragma once

// For work on another library's memory and streams. Usable in a build without CUDA.

#include <memory>

#include "asr/core/context.h"

namespace asr {

/// Where an address is. Managed memory is wherever it is `wanted`. Never initialises CUDA.
Device device_holding(const void* address, Device wanted);

/// When the result is dropped, the thread has the CUDA context that it had before it used this device, or
/// none if it had none.
[[nodiscard]] std::shared_ptr<void> keep_current_gpu(Device used);

/// Makes the context's next work wait for all that is queued on a cudaStream_t; null is the default stream.
/// When the result is dropped, the context's work is done.
[[nodiscard]] std::shared_ptr<void> follow_stream(Context& ctx, void* stream);

}  // namespace asr
