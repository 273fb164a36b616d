#pragma once

// A kernel is an argument struct and a `run` overload for each device. Its pointers are to contiguous f32
// arrays on the context's device unless their comments say otherwise. Callers check shapes; kernels trust
// them. Backward kernels accumulate into their gradient buffers, unless an OutputView says otherwise, and
// skip those that are null.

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
/// The context's GPU back end. Loads cuBLAS and cuDNN on first use, and makes that GPU the thread's current
/// device.
Gpu& gpu_of(Context& ctx);
}  // namespace cuda

/// Runs a kernel on the context's device. On a GPU it is asynchronous: this only queues the work.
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

/// Runs a kernel that has no GPU version. The context must be on the CPU.
template <class Args>
void launch_on_cpu(Context& ctx, const Args& args) {
  static const std::string name = short_name(typeid(Args));
  const Profile::Span span(ctx, name.c_str());
  cpu::with_team(ctx, [&](cpu::Team& team) { run(team, args); });
}

/// Launches a kernel that has no CPU version. The context must be on a GPU.
template <class Args>
void launch_on_gpu([[maybe_unused]] Context& ctx, [[maybe_unused]] const Args& args) {
  if constexpr (built_with_cuda) {
    static const std::string name = short_name(typeid(Args));
    const Profile::Span span(ctx, name.c_str());
    run(cuda::gpu_of(ctx), args);
  }
}

/// The utterance lengths of a padded [batch, time, ...] array. Kernels never read the padding, and write
/// zeros there in their outputs.
struct Frames {
  Index batch = 0;
  Index time = 0;
  const std::int32_t* lengths = nullptr;       // [batch]
  const std::int32_t* host_lengths = nullptr;  // a host copy of `lengths`, for sizing a launch
};

inline Frames frames_of(const Lengths& lengths, Index time) {
  return {lengths.batch(), time, lengths.device().data<std::int32_t>(), lengths.host().data()};
}

inline Frames frames_of(const Sequence& sequence) { return frames_of(sequence.lengths, sequence.time()); }

}  // namespace asr::kernels
