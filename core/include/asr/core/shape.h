#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace asr {

/// The integer type of tensor sizes and offsets, which count elements rather than bytes.
using Index = std::int64_t;

/// The size of each dimension of a tensor, outermost first. A shape with no dimensions is a scalar.
class Shape {
 public:
  static constexpr int max_rank = 6;

  Shape() = default;
  Shape(std::initializer_list<Index> extents) : Shape(std::span(extents.begin(), extents.size())) {}
  explicit Shape(std::span<const Index> extents);

  int rank() const { return rank_; }
  Index elements() const { return elements_; }
  Index operator[](int axis) const;
  const Index* begin() const { return extents_.data(); }
  const Index* end() const { return extents_.data() + rank_; }

  bool operator==(const Shape&) const = default;

 private:
  std::array<Index, max_rank> extents_{};
  int rank_ = 0;
  Index elements_ = 1;
};

/// Formats a shape, such as "[16, 100, 80]".
std::string to_string(const Shape& shape);

}  // namespace asr
