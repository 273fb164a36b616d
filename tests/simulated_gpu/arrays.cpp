#include "simulated_gpu/arrays.h"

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
  const int bits = static_cast<int>(format);
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, bits)), exponent - bits);
}

Format f32_format(bool tf32_allowed) {
  return tf32_allowed && card().capability >= 80 ? Format::tf32 : Format::f32;
}

Work product_work(double bytes, double flops, Format format) {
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

// Of a large one only the start, to keep its pages unmade.
void Workspace::scribble() const {
  if (bytes_ > 0) std::memset(data_, 0xFF, std::min(bytes_, mib));
}

// Their callers have checked the ranges, and the tests spend most of their time here.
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
