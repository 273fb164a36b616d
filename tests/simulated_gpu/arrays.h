#pragma once

// Array arithmetic for the simulated cuBLAS and cuDNN. It shares no code with our kernels, and sums in double
// precision.

#include <cstddef>
#include <vector>

#include "simulated_gpu/ledger.h"

namespace asr::sim {

using Doubles = std::vector<double>;

/// The number format in which a library stores its operands, or to which it rounds them before multiplying.
enum class Format : int { f32 = 24, tf32 = 11, bf16 = 8 };  // NOLINT(performance-enum-size): significant bits

double rounded(double value, Format format);
/// The format for multiplying f32 operands: TF32 if it is allowed and the GPU supports it, otherwise f32.
Format f32_format(bool tf32_allowed);

/// The cost of a library's matrix multiplication, for the cost ledger.
Work matmul_work(double bytes, double flops, Format format);

/// An operand in device memory. A null array reads as zeros, and ignores writes.
class Array {
 public:
  Array() = default;
  /// Aborts unless the array lies within one allocation, and is aligned to `alignment` bytes.
  Array(const void* data, std::size_t count, Format format, const char* name, std::size_t alignment = 16);
  static Array optional(const void* data, std::size_t count, Format format, const char* name);

  static std::size_t element_bytes(Format format) { return format == Format::bf16 ? 2 : 4; }
  double bytes() const { return data_ != nullptr ? static_cast<double>(count_ * element_bytes(format_)) : 0; }

  /// These may be called only from work that is queued on a stream.
  Doubles read() const;
  void write(const Doubles& values) const;
  /// Stores alpha * values + beta * the old contents, which are not read if beta is 0.
  void blend(Doubles values, double alpha, double beta) const;

 private:
  void* data_ = nullptr;
  std::size_t count_ = 0;
  Format format_ = Format::f32;
};

/// A library call's workspace. The call fills it with NaN, so that nothing can rely on its contents.
class Workspace {
 public:
  Workspace(void* data, std::size_t bytes, std::size_t needed, const char* name);
  void scribble() const;

 private:
  void* data_;
  std::size_t bytes_;
};

/// Multiplies column-major matrices, [m, k] times [k, n].
Doubles multiply(const Doubles& a, const Doubles& b, std::size_t m, std::size_t n, std::size_t k);

/// The transpose of a column-major [rows, columns] matrix.
Doubles transposed(const Doubles& matrix, std::size_t rows, std::size_t columns);

double dot(const double* a, const double* b, std::size_t count);
/// to += factor * from.
void add_scaled(double factor, const double* from, std::size_t count, double* to);

}  // namespace asr::sim
