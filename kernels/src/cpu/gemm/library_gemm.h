#pragma once

#include <compare>
#include <memory>
#include <string>

#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr::kernels::cpu {

/// "oneDNN 2.6.3".
std::string gemm_library_name();
bool has_avx512();
bool has_bf16_gemm();
/// Whether panel_product.h serves this processor better than the library does.
bool has_own_gemm(DType operand);

/// A right operand [depth, columns] as our products and oneDNN's read it: [panels, word_rows, panel_width]
/// 32-bit words, padded with zeros. A word is one f32, or the bf16 values of two neighbouring depths.
struct PanelLayout {
  PanelLayout(DType operand, Index depth, Index columns);

  Index panel_width;
  Index panels = 1;
  Index word_rows;
};

/// The only door to oneDNN, or to Eigen in its place, for one thread. In oneDNN each distinct product costs a
/// generated primitive (about 0.3 ms), kept for good, so callers keep their shapes few.
class LibraryGemm {
 public:
  /// c [rows, columns] = a [rows, depth] * b, or c += that. a and c are dense; b is in panels.
  struct Problem {
    Index rows;
    Index depth;
    Index columns;
    bool accumulate;
    int threads;
    auto operator<=>(const Problem&) const = default;
  };

  /// `operand` is the type of a and b; c is f32.
  explicit LibraryGemm(DType operand);
  LibraryGemm(LibraryGemm&&) noexcept;
  LibraryGemm& operator=(LibraryGemm&&) noexcept;
  ~LibraryGemm();

  DType operand() const { return operand_; }
  void multiply(const Problem& problem, const void* a, const void* b, float* c);

 private:
  struct Cache;
  DType operand_;
  std::unique_ptr<Cache> cache_;
};

}  // namespace asr::kernels::cpu
