#pragma once

#include "asr/core/function_ref.h"
#include "asr/core/tensor.h"
#include "asr/kernels/launch.h"

namespace asr::kernels::cpu {

class LibraryGemm;
struct BackEnd;

/// The CPU threads that a piece of work may use: all of a context's threads, or a single one of them (a
/// member).
class Team {
 public:
  Team(Context& ctx, BackEnd& back_end, int size, int rank)
      : ctx_(ctx), back_end_(back_end), size_(size), rank_(rank) {}

  Context& context() const { return ctx_; }
  int size() const { return size_; }
  /// This member's index, for per-thread buffers. It is below the whole team's size, and unique among the
  /// parts of a split.
  int rank() const { return rank_; }
  /// The type that a GEMM's float operands are stored in. It is bf16 only if the processor multiplies that.
  DType matmul_type() const;
  bool rounds_to_bf16() const;
  LibraryGemm& library_gemm() const;
  /// A profiler scope, to keep alive while these threads multiply [rows, depth] by [depth, columns].
  Profile::Product time_matmul(Index rows, Index depth, Index columns) const {
    return {ctx_, size_, rows, depth, columns};
  }
  Tensor scratch(const Shape& shape, DType type = DType::f32) const {
    return Tensor::empty(ctx_, shape, type);
  }
  Tensor zeros(const Shape& shape) const { return Tensor::zeros(ctx_, shape); }

  /// A statically scheduled parallel loop: splits [0, count) into equal ranges of at least `grain`, one for
  /// each member. If there is only one range, it gets the whole team. The ranges depend only on the arguments
  /// and the team's size, which makes reductions deterministic.
  void split(Index count, Index grain, FunctionRef<void(Team& member, Index begin, Index end)> body);
  /// A dynamically scheduled parallel loop: hands tasks [0, count) to members as they come free, so no result
  /// may depend on a member's rank.
  void share(Index count, FunctionRef<void(Team& member, Index task)> body);

 private:
  Context& ctx_;
  BackEnd& back_end_;
  int size_;
  int rank_;
};

/// The grain size of a parallel loop: the fewest rows of this width that are worth a thread.
constexpr Index rows_per_thread(Index width) { return 1 + (8192 / width); }

struct Frame {
  Index utterance;
  Index time;
  Index row;  // utterance * frames.time + time
};

/// Calls `body` for each unpadded frame, in parallel, and zeroes the padding of `output` unless that is null.
void for_each_frame(Team& team, const Frames& frames, Index width, float* output,
                    FunctionRef<void(Team& member, const Frame& frame)> body);

void zero_padding(Team& team, const Frames& frames, Index width, float* output);

}  // namespace asr::kernels::cpu
