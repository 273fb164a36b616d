#pragma once

#include <cuda_bf16.h>

#include "asr/core/tensor.h"

namespace asr::kernels::cuda {

/// Calls `body` with the address of an f32 or bf16 tensor, typed for device code.
template <class Body>
void with_elements(const Tensor& tensor, const Body& body) {
  if (tensor.dtype() == DType::bf16) {
    body(static_cast<__nv_bfloat16*>(tensor.raw()));
  } else {
    body(tensor.data());
  }
}

}  // namespace asr::kernels::cuda
