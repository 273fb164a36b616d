#pragma once

// The operands of an int8 matrix multiplication, and their quantisation.

#include <cstdint>

#include "asr/core/function_ref.h"
#include "asr/kernels/int8.h"

namespace asr::kernels::cpu {

/// A view of a matrix in an Int8Layout. Its values are signed.
struct Int8Matrix {
  Int8Matrix() = default;
  Int8Matrix(const void* start, Int8Layout sizes)
      : data(static_cast<const std::int32_t*>(start)), layout(sizes) {}

  const std::int32_t* panel(Index index) const { return data + (index * layout.panel_words()); }
  /// Activations are stored with 128 added. A sum that starts from these cancels that.
  const std::int32_t* corrections(Index index) const {
    return panel(index) + (layout.words() * Int8Layout::panel_width);
  }
  const float* scales(Index index) const {
    return reinterpret_cast<const float*>(corrections(index) + Int8Layout::panel_width);
  }

  const std::int32_t* data = nullptr;
  Int8Layout layout{};
};

/// Whether the processor has VNNI in its 512-bit form, and in its 256-bit form.
bool has_avx512_vnni();
bool has_avx_vnni();

/// Returns the address of a row of floats. It may build the row in `spare`, which has room for one.
using FloatRows = FunctionRef<const float*(Index row, float* spare)>;

/// Rotates and rounds a row, and returns its scale. Each byte of `words` is a value plus 128. `spare` needs
/// room for the padded row, and may be `values`. A NaN or an infinity makes the scale one too.
float quantize_row(const float* values, Index count, float* spare, std::int32_t* words);

/// The floats that one output's row stands for, with the rotation undone.
void dequantize_row(const Int8Matrix& matrix, Index output, float* values);

}  // namespace asr::kernels::cpu
