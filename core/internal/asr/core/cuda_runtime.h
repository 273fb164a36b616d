#pragma once

// Only for code that is built with CUDA.

#include <cuda_runtime_api.h>

#include <string_view>

namespace asr {

class Context;

/// Throws unless `status` is success, with the cure if one is known. `action` follows "could not".
void require_cuda(cudaError_t status, std::string_view action);

/// The stream that orders all the work of a context on a GPU.
cudaStream_t stream_of(Context& ctx);

}  // namespace asr
