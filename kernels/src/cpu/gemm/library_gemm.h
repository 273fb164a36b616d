#pragma once

#include <compare>
#include <memory>
#include <string>

#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr::kernels::cpu {

/// The GEMM library's name and version, such as "oneDNN 2.6.3".
std::string gemm_library_name();
bool has_avx512();
bool has_bf16_gemm();
/// Whether our GEMM (panel_gemm.h) is faster than the library's on this processor, for this operand type.
bool has_own_gemm(DType operand);
/// Whether the library multiplies int8 exactly, which it does only with VNNI: without it, its sums saturate.
bool library_has_exact_int8();
bool library_has_faster_int8();

/// The packed layout of a right operand [depth, columns], which both our GEMM and oneDNN's read: [panels,
/// word_rows, panel_width] 32-bit words, padded with zeros. A word is one f32, or the bf16 values of two
/// consecutive rows.
struct PanelLayout {
  PanelLayout(DType operand, Index depth, Index columns);

  Index panel_width;
  Index panels = 1;
  Index word_rows;
};

/// One thread's wrapper around the GEMM of oneDNN (or of Eigen, in builds without it). oneDNN generates code
/// for each distinct shape (about 0.3 ms), which is cached forever, so callers should use few shapes.
class LibraryGemm {
 public:
  /// c [rows, columns] = a [rows, depth] * b, or c += a * b. a and c are contiguous; b is packed in a
  /// PanelLayout. c is f32, except that in int8 it is i32, a is unsigned, and b is one panel of an
  /// Int8Layout.
  struct Problem {
    DType operand;
    Index rows;
    Index depth;
    Index columns;
    bool accumulate;
    int threads;
    auto operator<=>(const Problem&) const = default;
  };

  LibraryGemm();
  LibraryGemm(LibraryGemm&&) noexcept;
  LibraryGemm& operator=(LibraryGemm&&) noexcept;
  ~LibraryGemm();

  void multiply(const Problem& problem, const void* a, const void* b, void* c);

 private:
  struct Cache;
  std::unique_ptr<Cache> cache_;
};

}  // namespace asr::kernels::cpu
