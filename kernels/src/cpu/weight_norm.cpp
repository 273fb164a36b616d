#include "asr/kernels/weight_norm.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "cpu/team.h"

namespace asr::kernels {
namespace {

// Calls `body(tap, offset)` for each contiguous run of input channels in the weight. Each tap is handled by
// one thread.
template <class Body>
void for_each_run(cpu::Team& team, const WeightNormShape& shape, const Body& body) {
  team.split(shape.taps, cpu::rows_per_thread(shape.outputs * shape.inputs),
             [&](cpu::Team&, Index begin, Index end) {
               for (Index output = 0; output < shape.outputs; ++output) {
                 for (Index tap = begin; tap < end; ++tap)
                   body(tap, ((output * shape.taps) + tap) * shape.inputs);
               }
             });
}

std::vector<float> dots_of_taps(cpu::Team& team, const WeightNormShape& shape, const float* a,
                                const float* b) {
  std::vector<double> dots(shape.taps);
  for_each_run(team, shape, [&](Index tap, Index offset) {
    dots[tap] += std::transform_reduce(a + offset, a + offset + shape.inputs, b + offset, 0.0F);
  });
  return {dots.begin(), dots.end()};
}

}  // namespace

void run(cpu::Team& team, const WeightNormForward& args) {
  std::ranges::copy(dots_of_taps(team, args.shape, args.direction, args.direction), args.squares);
  for_each_run(team, args.shape, [&](Index tap, Index offset) {
    const float factor = args.gain[tap] / std::sqrt(args.squares[tap]);
    for (Index i = offset; i < offset + args.shape.inputs; ++i) args.weight[i] = factor * args.direction[i];
  });
}

// The direction's gradient is the weight's gradient minus its component along the direction, rescaled.
void run(cpu::Team& team, const WeightNormBackward& args) {
  const std::vector<float> dots = dots_of_taps(team, args.shape, args.direction, args.dweight);
  for (Index tap = 0; args.dgain != nullptr && tap < args.shape.taps; ++tap)
    args.dgain[tap] += dots[tap] / std::sqrt(args.squares[tap]);
  if (args.ddirection == nullptr) return;
  for_each_run(team, args.shape, [&](Index tap, Index offset) {
    const float factor = args.gain[tap] / std::sqrt(args.squares[tap]);
    const float along = dots[tap] / args.squares[tap];
    for (Index i = offset; i < offset + args.shape.inputs; ++i)
      args.ddirection[i] += factor * (args.dweight[i] - (along * args.direction[i]));
  });
}

}  // namespace asr::kernels
