#pragma once

// A kernel is an argument struct and a `run` overload for each device. Its pointers are to dense f32 arrays
// on the context's device unless their comments say otherwise. Callers check shapes; kernels trust them.
// Backward kernels add into their gradient buffers, unless a view says otherwise, and skip those that are
// null.

#include <cstdint>
#include <string>

#include "asr/core/context.h"
#include "asr/core/function_ref.h"
#include "asr/core/gpus.h"
#include "asr/core/profile.h"
#include "asr/core/sequence.h"

namespace asr::kernels {

namespace cpu {
class Team;
void with_team(Context& ctx, FunctionRef<void(Team&)> body);
}  // namespace cpu

namespace cuda {
class Gpu;
/// Loads the libraries on first use, and makes the context's GPU the thread's current one.
Gpu& gpu_of(Context& ctx);
}  // namespace cuda

/// On a GPU this only queues the work.
template <class Args>
void launch(Context& ctx, const Args& args) {
  static const std::string name = short_name(typeid(Args));
  const Profile::Span span(ctx, name.c_str());
  if constexpr (built_with_cuda) {
    if (ctx.device().kind == Device::Kind::cuda) {
      run(cuda::gpu_of(ctx), args);
      return;
    }
  }
  cpu::with_team(ctx, [&](cpu::Team& team) { run(team, args); });
}

/// For a kernel that only a GPU has, on a context that is on one.
template <class Args>
void launch_on_gpu([[maybe_unused]] Context& ctx, [[maybe_unused]] const Args& args) {
  if constexpr (built_with_cuda) {
    static const std::string name = short_name(typeid(Args));
    const Profile::Span span(ctx, name.c_str());
    run(cuda::gpu_of(ctx), args);
  }
}

/// The real frames of a padded [batch, time, ...] array. Kernels read no others, and zero them in outputs.
struct Frames {
  Index batch = 0;
  Index time = 0;
  const std::int32_t* lengths = nullptr;       // [batch]
  const std::int32_t* host_lengths = nullptr;  // the same, for planning a launch
};

inline Frames frames_of(const Lengths& lengths, Index time) {
  return {lengths.batch(), time, lengths.device().data<std::int32_t>(), lengths.host().data()};
}

inline Frames frames_of(const Sequence& sequence) { return frames_of(sequence.lengths, sequence.time()); }

}  // namespace asr::kernels
