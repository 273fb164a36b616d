#pragma once

// Helpers for working on GPU memory and CUDA streams that belong to another library, such as PyTorch. A build
// without CUDA also has them.

#include <memory>

#include "asr/core/context.h"
#include "asr/core/function_ref.h"

namespace asr {

/// Returns the device that holds an address. CUDA managed memory counts as being on `wanted`. This never
/// initialises CUDA.
Device device_holding(const void* address, Device wanted);

/// Returns a guard that, when destroyed, restores the calling thread's current CUDA context (or its lack of
/// one). Create it before working on the device `used`.
[[nodiscard]] std::shared_ptr<void> keep_current_gpu(Device used);

/// Makes the context's next work wait for everything that is queued on `stream`, a cudaStream_t; null means
/// the default stream. Returns a guard whose destructor waits for the context's work to finish.
[[nodiscard]] std::shared_ptr<void> follow_stream(Context& ctx, void* stream);

/// Runs `work` as if on `stream`, without making the host wait: its kernels follow what is queued there, and
/// whatever is queued there later follows them.
void run_in_stream_order(Context& ctx, void* stream, FunctionRef<void()> work);

}  // namespace asr
