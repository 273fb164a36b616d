#include "cpu/team.h"

#include <fmt/format.h>
#include <hwy/targets.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "asr/core/context_access.h"
#include "back_ends.h"
#include "cpu/gemm/library_gemm.h"
#include "cpu/spin_control.h"

namespace asr::kernels::cpu {

/// The CPU back end's state in a Context.
struct BackEnd {
  bool rounds_to_bf16;
  std::vector<LibraryGemm> members;  // one per thread, so that none takes a lock
  SpinControl spin_control;
};

namespace {

// Flushes denormals to zero within a scope. Decaying Adam moments and saturated gates produce them, and each
// costs some processors a hundred cycles.
class FlushDenormals {
#ifdef __SSE__
 public:
  FlushDenormals() { _mm_setcsr(saved_ | 0x8040U); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

bool wants_bf16(Precision precision) {
  const bool is_automatic = precision == Precision::automatic || precision == Precision::int8;
  return precision == Precision::bf16 || (is_automatic && has_bf16_gemm());
}

BackEnd& back_end_of(Context& ctx) {
  std::shared_ptr<void>& slot = ContextAccess::back_end(ctx);
  if (!slot) {
    slot = std::make_shared<BackEnd>(BackEnd{wants_bf16(ctx.requested_precision()),
                                             std::vector<LibraryGemm>(ctx.threads()),
                                             SpinControl(ctx.threads())});
  }
  return *static_cast<BackEnd*>(slot.get());
}

}  // namespace

void with_team(Context& ctx, FunctionRef<void(Team&)> body) {
  [[maybe_unused]] const FlushDenormals flush;
  BackEnd& back_end = back_end_of(ctx);
  back_end.spin_control.update();
  Team team(ctx, back_end, ctx.threads(), 0);
  body(team);
}

DType Team::matmul_type() const { return rounds_to_bf16() && has_bf16_gemm() ? DType::bf16 : DType::f32; }

bool Team::rounds_to_bf16() const { return back_end_.rounds_to_bf16; }

LibraryGemm& Team::library_gemm() const { return back_end_.members[rank_]; }

void Team::split(Index count, Index grain, FunctionRef<void(Team&, Index, Index)> body) {
  const int parts = static_cast<int>(std::min<Index>(size_, count / grain));
  if (parts <= 1) {
    if (count > 0) body(*this, 0, count);
    return;
  }
  // A static schedule keeps each range on the same core, whose cache still holds it from the previous kernel.
  std::vector<std::exception_ptr> failures(parts);
  const bool in_parallel = !back_end_.spin_control.prefers_one_thread();
#pragma omp parallel for schedule(static, 1) num_threads(size_) if (in_parallel)
  for (int part = 0; part < parts; ++part) {
    try {
      [[maybe_unused]] const FlushDenormals flush;
      Team member(ctx_, back_end_, 1, part);
      body(member, count * part / parts, count * (part + 1) / parts);
    } catch (...) {
      failures[part] = std::current_exception();
    }
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void Team::share(Index count, FunctionRef<void(Team&, Index)> body) {
  std::atomic<Index> next = 0;
  split(count, 1, [&](Team& member, Index, Index) {
    for (Index task = next++; task < count; task = next++) body(member, task);
  });
}

void for_each_frame(Team& team, const Frames& frames, Index width, float* output,
                    FunctionRef<void(Team&, const Frame&)> body) {
  team.split(frames.batch * frames.time, rows_per_thread(width), [&](Team& member, Index begin, Index end) {
    for (Frame frame{begin / frames.time, begin % frames.time, begin}; frame.row < end; ++frame.row) {
      if (frame.time < frames.lengths[frame.utterance]) {
        body(member, frame);
      } else if (output != nullptr) {
        std::fill_n(output + (frame.row * width), width, 0.0F);
      }
      if (++frame.time == frames.time) frame = {frame.utterance + 1, 0, frame.row};
    }
  });
}

void zero_padding(Team& team, const Frames& frames, Index width, float* output) {
  std::vector<Index> rows;
  for (Index utterance = 0; utterance < frames.batch; ++utterance) {
    for (Index time = frames.lengths[utterance]; time < frames.time; ++time)
      rows.push_back((utterance * frames.time) + time);
  }
  team.split(std::ssize(rows), rows_per_thread(width), [&](Team&, Index begin, Index end) {
    for (Index i = begin; i < end; ++i) std::fill_n(output + (rows[i] * width), width, 0.0F);
  });
}

BackEndInfo start(Context& ctx) {
  const std::int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
  const std::string_view best = hwy::TargetName(targets & -targets);
  return {fmt::format("{} thread{}, {}", ctx.threads(), ctx.threads() == 1 ? "" : "s",
                      best.starts_with("AVX3") ? "AVX-512" : best),
          back_end_of(ctx).rounds_to_bf16 ? Precision::bf16 : Precision::f32};
}

}  // namespace asr::kernels::cpu
