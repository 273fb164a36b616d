#include "asr/core/shape.h"

#include <fmt/ranges.h>

#include "asr/core/check.h"

namespace asr {

Shape::Shape(std::span<const Index> extents) {
  // This limit is far beyond any memory, yet small enough that a size in bytes cannot overflow.
  constexpr Index most_elements = Index{1} << 56;
  require(extents.size() <= max_rank, "a tensor has at most {} axes, not {}", max_rank, extents.size());
  for (const Index extent : extents) {
    if (extent < 0 || (extent > 0 && elements_ > most_elements / extent)) {
      fail("no tensor can have the shape [{}]", fmt::format("{}", fmt::join(extents, ", ")));
    }
    extents_[rank_++] = extent;
    elements_ *= extent;
  }
}

Index Shape::operator[](int axis) const {
  require(axis >= 0 && axis < rank_, "shape {} has no axis {}", *this, axis);
  return extents_[axis];
}

std::string to_string(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape.begin(), shape.end(), ", "));
}

}  // namespace asr
