#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr::kernels::cpu {

enum class Bf16Support : std::uint8_t { none, emulated, native };
Bf16Support bf16_support();

/// The only door to oneDNN, for one thread. Each distinct problem costs a generated primitive (about 0.3 ms),
/// kept for good, so callers keep their shapes few. All matrices are dense and row-major.
class OneDnn {
 public:
  /// f32 weights to be packed as the right operand [depth, columns].
  struct Packing {
    Index depth;
    Index columns;
    bool transposed;  // stored as [columns, depth]
    int threads;
    auto operator<=>(const Packing&) const = default;
  };

  enum class Form : std::uint8_t {
    assign,          // c = a [rows, depth] * packed b
    add,             // c += the same
    add_transposed,  // c += a [depth, rows]^T * plain b
  };
  struct Product {
    Form form;
    Index rows;
    Index depth;
    Index columns;
    int threads;
    auto operator<=>(const Product&) const = default;
  };

  /// `operand` is the type of a and b; c is f32.
  explicit OneDnn(DType operand);
  OneDnn(OneDnn&&) noexcept;
  OneDnn& operator=(OneDnn&&) noexcept;
  ~OneDnn();

  std::size_t packed_bytes(const Packing& packing);
  void pack(const Packing& packing, const float* weights, void* packed);
  void multiply(const Product& product, const void* a, const void* b, float* c);

 private:
  struct Cache;
  std::unique_ptr<Cache> cache_;
};

}  // namespace asr::kernels::cpu
