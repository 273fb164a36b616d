#pragma once

// What the stand-ins compute with. They share no arithmetic with the kernels, and sum in doubles.

#include <cstddef>
#include <vector>

#include "simulated_gpu/ledger.h"

namespace asr::sim {

using Doubles = std::vector<double>;

/// How a library holds its operands, or rounds them before it multiplies.
enum class Format : int { f32 = 24, tf32 = 11, bf16 = 8 };  // NOLINT(performance-enum-size): significant bits

double rounded(double value, Format format);
/// TF32 if it is allowed and the card has it.
Format f32_format(bool tf32_allowed);

/// A library's matrix multiplication, for the ledger.
Work matmul_work(double bytes, double flops, Format format);

/// An operand in device memory. Null reads as zeros, and takes no writes.
class Array {
 public:
  Array() = default;
  /// Faults unless it lies in one allocation, at a multiple of `alignment` bytes.
  Array(const void* data, std::size_t count, Format format, const char* name, std::size_t alignment = 16);
  static Array optional(const void* data, std::size_t count, Format format, const char* name);

  static std::size_t element_bytes(Format format) { return format == Format::bf16 ? 2 : 4; }
  double bytes() const { return data_ != nullptr ? static_cast<double>(count_ * element_bytes(format_)) : 0; }

  /// Only for queued work.
  Doubles read() const;
  void write(const Doubles& values) const;
  /// alpha * values + beta * what is there, which is not read if beta is 0.
  void blend(Doubles values, double alpha, double beta) const;

 private:
  void* data_ = nullptr;
  std::size_t count_ = 0;
  Format format_ = Format::f32;
};

/// Scratch memory, which queued work leaves as NaN.
class Workspace {
 public:
  Workspace(void* data, std::size_t bytes, std::size_t needed, const char* name);
  void scribble() const;

 private:
  void* data_;
  std::size_t bytes_;
};

/// Column-major: [m, k] times [k, n].
Doubles multiply(const Doubles& a, const Doubles& b, std::size_t m, std::size_t n, std::size_t k);

/// Of a column-major [rows, columns].
Doubles transposed(const Doubles& matrix, std::size_t rows, std::size_t columns);

double dot(const double* a, const double* b, std::size_t count);
/// to += factor * from.
void add_scaled(double factor, const double* from, std::size_t count, double* to);

}  // namespace asr::sim
