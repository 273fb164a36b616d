#pragma once

// How the CPU's LSTM packs its frames, and splits its recurrence among threads.

#include <vector>

#include "asr/kernels/lstm.h"
#include "cpu/gemm/matmul.h"

namespace asr::kernels::cpu {

/// An independent part of the recurrence: one direction, for the utterances in batch slots [begin, end).
struct Lane {
  Index direction;
  Index begin;
  Index end;
};

struct Rows {
  Index first;
  Index count;
};

/// A layout like PyTorch's PackedSequence: time-major, without padding, with utterances sorted into slots
/// from longest to shortest. The utterances still active at any frame are then the first slots, and their
/// rows are contiguous.
class PackedFrames {
 public:
  explicit PackedFrames(const Frames& frames);

  Index steps() const { return std::ssize(starts_) - 1; }
  Index rows() const { return starts_.back(); }
  /// The packed rows of the lane's utterances that are active at this step of its forward pass.
  Rows rows_at(const Lane& lane, Index step) const;
  Index utterance(Index slot) const { return utterances_[slot]; }
  /// A packed row's index in the padded [batch, time] array.
  Index padded_row(Index row) const { return padded_rows_[row]; }

  /// Copies one direction of a [directions, batch, width] LSTM state, reordered from longest utterance to
  /// shortest. Gives zeros if `state` is null.
  Tensor gather_state(const Team& team, const float* state, Index direction, Index width) const;

 private:
  std::vector<Index> utterances_;
  std::vector<Index> starts_;
  std::vector<Index> padded_rows_;
};

/// The activations that the forward pass saves for the backward pass, by packed row.
struct LstmHistory {
  struct Direction {
    Tensor gates;           // [rows, 4 * hidden]
    Tensor previous_cells;  // [rows, hidden]
    Operand previous_outputs;
    Operand unprojected;  // used only with a projection
  };

  PackedFrames frames;
  Operand x;
  std::vector<Direction> directions;
};

/// The memory of rows [first, first + count) of a matrix, for prefetching.
inline Bytes bytes_of(const Tensor& matrix, Index first, Index count) {
  return std::as_bytes(std::span(matrix.data() + (first * matrix.dim(1)), count * matrix.dim(1)));
}

/// Runs `body` on each lane. If the weights fit in a core's cache, each thread gets its own lanes, with no
/// barrier between frames. Larger weights are instead split among the threads inside each GEMM, so that they
/// are read only once per frame.
void for_each_lane(Team& team, const LstmShape& shape,
                   FunctionRef<void(Team& member, const Lane& lane)> body);

}  // namespace asr::kernels::cpu
