#pragma once

// Include this header only from code that is built with CUDA.

#include <cuda_runtime_api.h>

#include <string_view>

namespace asr {

class Context;

/// Throws unless `status` is cudaSuccess. The message reads "could not ACTION", with the cause and a hint.
void require_cuda(cudaError_t status, std::string_view action);

/// Returns the CUDA stream on which all the work of a GPU context is queued.
cudaStream_t stream_of(Context& ctx);

}  // namespace asr
