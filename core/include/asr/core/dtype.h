#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace asr {

/// Only stored weights are `f16`, and only weights and KV caches are `int8`. An int8 matrix is packed with
/// its scales, in a layout that only the kernels read.
enum class DType : std::uint8_t { f32, bf16, i32, i64, f16, int8 };

/// A bfloat16 number: the upper 16 bits of an IEEE 754 float.
struct BFloat16 {
  std::uint16_t bits = 0;

  /// Converts a float by rounding to nearest, with ties to even. NaN stays NaN.
  static constexpr BFloat16 from(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    if ((word & 0x7FFFFFFFU) > 0x7F800000U) return {0x7FC0};
    return {static_cast<std::uint16_t>((word + 0x7FFFU + ((word >> 16U) & 1U)) >> 16U)};
  }
  constexpr float to_float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }
};

constexpr DType dtype_of(float /*element*/) { return DType::f32; }
constexpr DType dtype_of(BFloat16 /*element*/) { return DType::bf16; }
constexpr DType dtype_of(std::int32_t /*element*/) { return DType::i32; }
constexpr DType dtype_of(std::int64_t /*element*/) { return DType::i64; }

/// Returns the size of one element in bytes.
constexpr std::size_t size_of(DType type) {
  if (type == DType::int8) return 1;
  if (type == DType::bf16 || type == DType::f16) return 2;
  return type == DType::i64 ? 8 : 4;
}

constexpr std::string_view to_string(DType type) {
  switch (type) {
    case DType::f32: return "f32";
    case DType::bf16: return "bf16";
    case DType::i32: return "i32";
    case DType::i64: return "i64";
    case DType::f16: return "f16";
    case DType::int8: return "int8";
  }
  return {};
}

}  // namespace asr
