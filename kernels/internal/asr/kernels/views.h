#pragma once

// Views of arrays whose element type is known only at run time. CPU kernels take f32; GPU kernels also take
// bf16.
//
// A bf16 array is always an internal activation, never a caller's tensor. Our kernels zero its padding, so
// matrix multiplications can read it directly. cuDNN leaves garbage in the padding, so only our kernels read
// its outputs.

#include "asr/core/tensor.h"

namespace asr::kernels {

struct InputView {
  constexpr InputView(const float* values = nullptr) : data(values) {}
  constexpr InputView(const void* values, DType element) : data(values), type(element) {}
  InputView(const Tensor& tensor) : data(tensor.raw()), type(tensor.dtype()) {}

  constexpr explicit operator bool() const { return data != nullptr; }
  constexpr const float* f32() const { return static_cast<const float*>(data); }
  InputView from(Index element) const {
    return {static_cast<const std::byte*>(data) + (element * static_cast<Index>(size_of(type))), type};
  }

  const void* data;
  DType type = DType::f32;
};

/// An output or gradient buffer. CPU kernels always add to a gradient, so on the CPU its view must set
/// `accumulate`.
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
  /// If true, the kernel adds to the unpadded frames. Otherwise it writes every element, with zeros in the
  /// padding.
  bool accumulate = false;
};

/// Whether the array is aligned for a GPU's 16-byte vector loads and stores. Null counts as aligned.
inline bool is_aligned(const void* array) { return reinterpret_cast<std::uintptr_t>(array) % 16 == 0; }

}  // namespace asr::kernels
