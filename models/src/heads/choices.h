#pragma once

// Device buffers for the labels that the GPU's greedy searches choose.

#include <vector>

#include "asr/core/tensor.h"
#include "asr/kernels/greedy.h"

namespace asr {

inline Tensor allocate_choices(Context& ctx, Index rows, Index columns) {
  return Tensor::empty(ctx, {rows, columns, sizeof(kernels::Choice) / sizeof(std::int32_t)}, DType::i32);
}

inline kernels::Choice* choices_in(const Tensor& tensor) {
  return static_cast<kernels::Choice*>(tensor.raw());
}

inline std::vector<kernels::Choice> download_choices(Context& ctx, const Tensor& tensor) {
  std::vector<kernels::Choice> choices(tensor.bytes() / sizeof(kernels::Choice));
  tensor.download(ctx, choices.data(), tensor.bytes());
  return choices;
}

}  // namespace asr
