#include "simulated_gpu/arrays.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <string>

#include "simulated_gpu/card.h"
#include "simulated_gpu/memory.h"

namespace asr::sim {

double rounded(double value, Format format) {
  if (format == Format::f32) return static_cast<float>(value);
  if (!std::isfinite(value)) return value;
  // Rounds the double's 53-bit significand to nearest, with ties to even.
  const auto dropped = static_cast<unsigned>(53 - static_cast<int>(format));
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t half = (std::uint64_t{1} << (dropped - 1)) - 1 + ((bits >> dropped) & 1U);
  return std::bit_cast<double>((bits + half) >> dropped << dropped);
}

Format f32_format(bool tf32_allowed) {
  return tf32_allowed && card().capability >= 80 ? Format::tf32 : Format::f32;
}

Work matmul_work(double bytes, double flops, Format format) {
  if (format == Format::f32) return {bytes, flops, false, rate::library_f32};
  return {bytes, flops, true, format == Format::bf16 ? rate::library_bf16 : rate::library_tf32};
}

Array::Array(const void* data, std::size_t count, Format format, const char* name, std::size_t alignment)
    : data_(const_cast<void*>(data)), count_(count), format_(format) {
  demand(format != Format::bf16 || card().capability >= 80, "bf16 needs compute capability 8.0");
  demand_on_device(data, count * element_bytes(format), name);
  if (reinterpret_cast<std::uintptr_t>(data) % alignment != 0) fault(std::string(name) + " is misaligned");
}

Array Array::optional(const void* data, std::size_t count, Format format, const char* name) {
  if (data != nullptr) return {data, count, format, name};
  Array absent;
  absent.count_ = count;
  return absent;
}

Doubles Array::read() const {
  Doubles values(count_);
  for (std::size_t i = 0; data_ != nullptr && i < count_; ++i) {
    values[i] = format_ == Format::bf16
                    ? std::bit_cast<float>(std::uint32_t{static_cast<const std::uint16_t*>(data_)[i]} << 16U)
                    : rounded(static_cast<const float*>(data_)[i], format_);
  }
  return values;
}

void Array::write(const Doubles& values) const {
  for (std::size_t i = 0; data_ != nullptr && i < count_; ++i) {
    if (format_ == Format::bf16) {
      static_cast<std::uint16_t*>(data_)[i] =
          std::bit_cast<std::uint32_t>(static_cast<float>(rounded(values[i], format_))) >> 16U;
    } else {
      static_cast<float*>(data_)[i] = static_cast<float>(values[i]);
    }
  }
}

void Array::blend(Doubles values, double alpha, double beta) const {
  Array unrounded = *this;
  if (format_ == Format::tf32) unrounded.format_ = Format::f32;
  const Doubles earlier = beta != 0 ? unrounded.read() : Doubles(count_);
  for (std::size_t i = 0; i < count_; ++i) values[i] = (alpha * values[i]) + (beta * earlier[i]);
  write(values);
}

Workspace::Workspace(void* data, std::size_t bytes, std::size_t needed, const char* name)
    : data_(data), bytes_(bytes) {
  if (bytes < needed) fault(std::string(name) + " is too small");
  demand_on_device(data, bytes, name);
}

// Fills the workspace with NaN. Only the first MiB is filled, so that a large workspace's pages are never
// allocated.
void Workspace::scribble() const {
  if (bytes_ > 0) std::memset(data_, 0xFF, std::min(bytes_, mib));
}

namespace {

constexpr std::size_t tile_rows = 8;
constexpr std::size_t tile_columns = 6;
using Lanes = double __attribute__((vector_size(32), aligned(8)));

// sums [tile_columns, tile_rows] = a [depth, tile_rows] times the columns of b.
#if defined(__x86_64__) && !defined(__clang__)  // clang cannot combine these two attributes
[[gnu::target_clones("fma", "default")]]
#endif
[[gnu::no_sanitize("address", "undefined")]] void
multiply_tile(const double* a, const double* const* b, std::size_t depth, double* sums) {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array would lose the vector's attributes
  Lanes tile[tile_columns][2]{};
  for (std::size_t i = 0; i < depth; ++i, a += tile_rows) {
#pragma GCC unroll 6
    for (std::size_t column = 0; column < tile_columns; ++column) {
      tile[column][0] += reinterpret_cast<const Lanes*>(a)[0] * b[column][i];
      tile[column][1] += reinterpret_cast<const Lanes*>(a)[1] * b[column][i];
    }
  }
  std::memcpy(sums, tile, sizeof tile);
}

constexpr std::size_t deepest = 256;

void pack_panels(const double* a, std::size_t stride, std::size_t rows, std::size_t depth, double* panels) {
  for (std::size_t i = 0; i < depth; ++i) {
    for (std::size_t row = 0; row < rows; row += tile_rows)
      std::copy_n(a + (i * stride) + row, std::min(tile_rows, rows - row),
                  panels + (row * deepest) + (i * tile_rows));
  }
}

}  // namespace

Doubles multiply(const Doubles& a, const Doubles& b, std::size_t m, std::size_t n, std::size_t k) {
  constexpr std::size_t tallest = 16 * tile_rows;
  Doubles c(m * n);
  Doubles panels(deepest * tallest);  // [tallest / tile_rows, deepest, tile_rows]
  for (std::size_t front = 0; front < k; front += deepest) {
    const std::size_t depth = std::min(deepest, k - front);
    for (std::size_t top = 0; top < m; top += tallest) {
      const std::size_t rows = std::min(tallest, m - top);
      pack_panels(&a[(front * m) + top], m, rows, depth, panels.data());
      for (std::size_t left = 0; left < n; left += tile_columns) {
        std::array<const double*, tile_columns> columns{};
        for (std::size_t j = 0; j < tile_columns; ++j)
          columns[j] = &b[(std::min(left + j, n - 1) * k) + front];
        for (std::size_t row = 0; row < rows; row += tile_rows) {
          std::array<double, tile_columns * tile_rows> sums;
          multiply_tile(&panels[row * deepest], columns.data(), depth, sums.data());
          for (std::size_t j = 0; j < std::min(tile_columns, n - left); ++j)
            add_scaled(1, &sums[j * tile_rows], std::min(tile_rows, rows - row),
                       &c[((left + j) * m) + top + row]);
        }
      }
    }
  }
  return c;
}

Doubles transposed(const Doubles& matrix, std::size_t rows, std::size_t columns) {
  constexpr std::size_t strip = 8;  // transposes this many columns at a time, to stay in cache
  Doubles result(rows * columns);
  for (std::size_t left = 0; left < columns; left += strip) {
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = left; column < std::min(columns, left + strip); ++column)
        result[column + (row * columns)] = matrix[row + (column * rows)];
    }
  }
  return result;
}

// Sanitizers are off in these loops: callers have checked the ranges, and the tests spend most of their time
// here.
__attribute__((no_sanitize("address", "undefined"))) double dot(const double* a, const double* b,
                                                                std::size_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

__attribute__((no_sanitize("address", "undefined"))) void add_scaled(double factor, const double* from,
                                                                     std::size_t count, double* to) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

}  // namespace asr::sim
