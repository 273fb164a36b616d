#pragma once

// Arrays whose element type is known only at run time. The CPU's kernels take f32; a GPU's also take bf16.
//
// A bf16 array is never a user's. Our kernels zero its padding, so matrix multiplications can read it as it
// is. What cuDNN writes has junk there, and goes only to our kernels.

#include "asr/core/tensor.h"

namespace asr::kernels {

struct InputView {
  constexpr InputView(const float* values = nullptr) : data(values) {}
  constexpr InputView(const void* values, DType element) : data(values), type(element) {}
  InputView(const Tensor& tensor) : data(tensor.raw()), type(tensor.dtype()) {}

  constexpr explicit operator bool() const { return data != nullptr; }
  constexpr const float* f32() const { return static_cast<const float*>(data); }

  const void* data;
  DType type = DType::f32;
};

/// A result, or a gradient. The CPU's kernels always add to a gradient, so there it must say `accumulate`.
struct OutputView {
  constexpr OutputView(float* values = nullptr) : data(values) {}
  constexpr OutputView(void* values, DType element, bool adds)
      : data(values), type(element), accumulate(adds) {}
  OutputView(const Tensor& tensor, bool adds = false) : OutputView(tensor.raw(), tensor.dtype(), adds) {}

  static constexpr OutputView adding_to(float* values) { return {values, DType::f32, true}; }

  constexpr explicit operator bool() const { return data != nullptr; }
  constexpr float* f32() const { return static_cast<float*>(data); }

  void* data;
  DType type = DType::f32;
  /// Adds to the real frames. Otherwise the kernel writes every element, with zeros in the padding.
  bool accumulate = false;
};

/// Whether a GPU can move the array 16 bytes at a time. Null counts as aligned.
inline bool is_aligned(const void* array) { return reinterpret_cast<std::uintptr_t>(array) % 16 == 0; }

}  // namespace asr::kernels
