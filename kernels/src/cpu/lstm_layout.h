#pragma once

// How the CPU's LSTM lays out its frames and shares out its recurrence.

#include <vector>

#include "asr/kernels/lstm.h"
#include "cpu/gemm/matmul.h"

namespace asr::kernels::cpu {

/// Slots [begin, end) of one direction: a recurrence that depends on no other.
struct Lane {
  Index direction;
  Index begin;
  Index end;
};

struct Rows {
  Index first;
  Index count;
};

/// Real frames only, time-major, with utterances in slots from longest to shortest. The utterances still
/// going at any frame are then the first slots, and their rows are dense.
class PackedFrames {
 public:
  explicit PackedFrames(const Frames& frames);

  Index steps() const { return std::ssize(starts_) - 1; }
  Index rows() const { return starts_.back(); }
  /// Those of a lane's slots that have a frame at this step of its forward pass.
  Rows rows_at(const Lane& lane, Index step) const;
  Index utterance(Index slot) const { return utterances_[slot]; }
  /// A packed row's place in the padded [batch, time] array.
  Index padded_row(Index row) const { return padded_rows_[row]; }

  /// One direction of a [directions, batch, width] state, in slot order; zeros if `state` is null.
  Tensor gather_state(const Team& team, const float* state, Index direction, Index width) const;

 private:
  std::vector<Index> utterances_;
  std::vector<Index> starts_;
  std::vector<Index> padded_rows_;
};

/// What the forward pass leaves for the backward one, by packed row.
struct LstmHistory {
  struct Direction {
    Tensor gates;           // [rows, 4 * hidden]
    Tensor previous_cells;  // [rows, hidden]
    Operand previous_outputs;
    Operand unprojected;  // only with a projection
  };

  PackedFrames frames;
  Operand x;
  std::vector<Direction> directions;
};

/// Rows [first, first + count) of a matrix.
inline Bytes bytes_of(const Tensor& matrix, Index first, Index count) {
  return std::as_bytes(std::span(matrix.data() + (first * matrix.dim(1)), count * matrix.dim(1)));
}

/// Weights that fit a core's cache give each thread lanes of its own, with no barrier between frames. Larger
/// ones are shared out by the products instead, so that they are read only once a frame.
void for_each_lane(Team& team, const LstmShape& shape,
                   FunctionRef<void(Team& member, const Lane& lane)> body);

}  // namespace asr::kernels::cpu
