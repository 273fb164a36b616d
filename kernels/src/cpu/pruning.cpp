// Pruned RNN-T's trivial joiner stays in f32 and needs a hundredth of the full joint network's arithmetic, so
// it uses plain loops.

#include "asr/kernels/pruning.h"

#include <cmath>
#include <vector>

#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pruning.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/softmax-inl.h"
#include "math/cheap_joint-inl.h"

using cpu::Frame;
using cpu::Team;

void exponentiate(Team& team, const CheapSide& side, Index classes) {
  for_each_frame(team, side.frames, classes, nullptr, [&](Team&, const Frame& frame) HWY_ATTR {
    const float* logits = side.logits + (frame.row * classes);
    float* exps = side.exps + (frame.row * classes);
    const float peak = side.peaks[frame.row] = largest_of(logits, classes);
    for_each_vector(classes, [=](auto at) HWY_ATTR { at.store(exps, exp(at.load(logits) - peak)); });
  });
}

void cheap_arcs_forward(Team& team, const CheapArcsForward& args) {
  const CheapJoint& joint = args.joint;
  const Lattices& lattices = joint.lattices;
  const Index classes = joint.classes;
  exponentiate(team, joint.acoustic, classes);
  exponentiate(team, joint.linguistic, classes);
  team.split(lattices.nodes, cpu::rows_per_thread(classes), [&](Team&, Index begin, Index end) HWY_ATTR {
    for (Index index = begin; index < end; ++index) {
      const Node node = lattices.node_at(index);
      const Index frame = lattices.frame_row(node);
      const Index position = lattices.position_row(node);
      const float* heard = joint.acoustic.exps + (frame * classes);
      const float* expected = joint.linguistic.exps + (position * classes);
      joint.sums[index] =
          sum_over(classes, [=](auto at) HWY_ATTR { return at.load(heard) * at.load(expected); });
      const CheapNode rows{joint.acoustic.logits + (frame * classes),
                           joint.linguistic.logits + (position * classes), joint.acoustic.peaks[frame],
                           joint.linguistic.peaks[position]};
      args.arcs[index] = rows.arcs(lattices.blank, lattices.label_of(node), joint.sums[index]);
    }
  });
}

// The gradient of the acoustic or the linguistic logits. Each row of one side sums over the rows of the
// other.
template <bool acoustic>
void add_side_gradient(Team& team, const CheapArcsBackward& args, float* dlogits) {
  const CheapJoint& joint = args.joint;
  const CheapSide& own = acoustic ? joint.acoustic : joint.linguistic;
  const CheapSide& other = acoustic ? joint.linguistic : joint.acoustic;
  const Index classes = joint.classes;
  for_each_frame(team, own.frames, classes, nullptr, [&](Team&, const Frame& frame) HWY_ATTR {
    const float* exps = own.exps + (frame.row * classes);
    float* row = dlogits + (frame.row * classes);
    for (Index i = 0; i < other.frames.lengths[frame.utterance]; ++i) {
      const Node node{frame.utterance, acoustic ? frame.time : i, acoustic ? i : frame.time};
      const Index index = joint.lattices.index_of(node);
      if (!args.upstream.matters(index)) continue;
      const Arcs weights = args.upstream.weights(index, frame.utterance);
      const float* other_exps = other.exps + (((frame.utterance * other.frames.time) + i) * classes);
      for_each_vector(classes, [=, weight = softmax_weight(weights, joint.sums[index])](auto at) HWY_ATTR {
        at.store(row, mul_add(at.load(exps) * weight, at.load(other_exps), at.load(row)));
      });
      row[joint.lattices.blank] -= weights.blank;
      if (const Index label = joint.lattices.label_of(node); label >= 0) row[label] -= weights.label;
    }
  });
}

void cheap_arcs_backward(Team& team, const CheapArcsBackward& args) {
  if (args.dacoustic != nullptr) add_side_gradient<true>(team, args, args.dacoustic);
  if (args.dlinguistic != nullptr) add_side_gradient<false>(team, args, args.dlinguistic);
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(CheapArcsForward, cheap_arcs_forward)
ASR_CPU_KERNEL(CheapArcsBackward, cheap_arcs_backward)

void run(cpu::Team& team, const ChooseBands& args) {
  team.share(args.lattices.batch, [&](cpu::Team&, Index utterance) {
    for (Index t = 0; t < args.lattices.frames[utterance]; ++t) args.choose(utterance, t);
    args.connect(utterance);
  });
}

}  // namespace asr::kernels
#endif
