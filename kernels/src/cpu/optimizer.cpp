#include "asr/kernels/optimizer.h"

#include <cmath>
#include <numeric>
#include <vector>

#include "asr/core/units.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/optimizer.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "math/updates-inl.h"

using cpu::Team;

constexpr Index block = 4096;

void for_each_block(Team& team, Index count, FunctionRef<void(Index first, Index size)> body) {
  team.split(divide_up(count, block), 4, [&](Team&, Index begin, Index end) {
    for (Index first = begin * block; first < end * block; first += block)
      body(first, std::min(block, count - first));
  });
}

void norm(Team& team, const Norm& args) {
  std::vector<float> squares(divide_up(args.count, block));
  for_each_block(team, args.count, [&](Index first, Index size) HWY_ATTR {
    const float* x = args.x + first;
    squares[first / block] = sum_over(size, [=](auto at) HWY_ATTR { return at.load(x) * at.load(x); });
  });
  *args.result = static_cast<float>(std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0)));
}

void adamw(Team& team, const AdamWUpdate& args) {
  for_each_block(team, args.update.count, [&](Index first, Index size) HWY_ATTR {
    for_each_vector(size, [args, first](auto at) HWY_ATTR {
      at.column += first;
      const Update& update = args.update;
      Real mean = at.load(args.mean);
      Real variance = at.load(args.variance);
      at.store(update.weights,
               adamw_step(args, at.load(update.weights), at.load(update.gradients), mean, variance));
      at.store(args.mean, mean);
      at.store(args.variance, variance);
      at.store(update.gradients, 0.0F);
    });
  });
}

void sgd(Team& team, const SgdUpdate& args) {
  for_each_block(team, args.update.count, [&](Index first, Index size) HWY_ATTR {
    for_each_vector(size, [args, first](auto at) HWY_ATTR {
      at.column += first;
      const Update& update = args.update;
      Real velocity = at.load(args.velocity);
      at.store(update.weights, sgd_step(args, at.load(update.weights), at.load(update.gradients), velocity));
      at.store(args.velocity, velocity);
      at.store(update.gradients, 0.0F);
    });
  });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(Norm, norm)
ASR_CPU_KERNEL(AdamWUpdate, adamw)
ASR_CPU_KERNEL(SgdUpdate, sgd)

}  // namespace asr::kernels
#endif
