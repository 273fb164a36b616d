#pragma once

// Which element of a matrix each lane of a warp holds, for mma.m16n8k16 and ldmatrix. `i` numbers the lane's
// elements. tests/scripts/cute_layouts_test.cpp compares these with CuTe's.

namespace asr::sim {

struct Coordinate {
  int row;
  int column;
};

/// The mma's A operand, 16 x 16: each lane holds eight elements.
constexpr Coordinate fragment_a(int lane, int i) {
  return {(lane / 4) + (8 * (i / 2 % 2)), (2 * (lane % 4)) + (i % 2) + (8 * (i / 4))};
}

/// The mma's B operand, 16 x 8: each lane holds four elements.
constexpr Coordinate fragment_b(int lane, int i) {
  return {(2 * (lane % 4)) + (i % 2) + (8 * (i / 2)), lane / 4};
}

/// The mma's accumulator C, 16 x 8: each lane holds four elements.
constexpr Coordinate fragment_c(int lane, int i) {
  return {(lane / 4) + (8 * (i / 2)), (2 * (lane % 4)) + (i % 2)};
}

/// The eight elements that ldmatrix.x4 loads into a lane. Each row is numbered by the lane that supplied its
/// address.
constexpr Coordinate loaded_element(int lane, int i, bool transposed) {
  const int matrix = i / 2;
  const int along = (2 * (lane % 4)) + (i % 2);
  return transposed ? Coordinate{(8 * matrix) + along, lane / 4}
                    : Coordinate{(8 * matrix) + (lane / 4), along};
}

}  // namespace asr::sim
