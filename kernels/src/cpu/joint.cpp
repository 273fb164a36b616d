// The transducer's joint network on the CPU. Each tile of lattice nodes goes from inputs to arc
// log-probabilities while it is in cache.
//
// The backward pass visits only the nodes with a significant posterior: a strip around the alignment, which
// narrows as a model learns. It takes them in chunks, and sums each chunk's gradients in an order that does
// not depend on the thread count.

#include "asr/kernels/joint.h"

#include <cmath>
#include <span>
#include <vector>

#include "asr/core/random.h"
#include "asr/core/units.h"
#include "cpu/gemm/matmul.h"
#include "cpu/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/joint.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/softmax-inl.h"
#include "math/activations-inl.h"
// These includes must come after the two above.
#include "cpu/node-inl.h"
#include "math/pointwise-inl.h"

using cpu::Operand;
using cpu::Packed;
using cpu::Team;

// Computes a node's hidden vector and, unless `slopes` is null, the activation's derivatives.
void compute_node(const JointInputs& inputs, Node node, float* values, float* slopes) {
  const float* encoded = inputs.encoded + (inputs.lattices.frame_row(node) * inputs.width);
  const float* predicted = inputs.predicted + (inputs.lattices.position_row(node) * inputs.width);
  with_functor(inputs.function, [=, width = inputs.width](auto functor) HWY_ATTR {
    for_each_vector(width, [=](auto at) HWY_ATTR {
      const Real sum = at.load(encoded) + at.load(predicted);
      at.store(values, functor.value(sum));
      if (slopes != nullptr) at.store(slopes, functor.slope(sum));
    });
  });
}

// Adds row i to `target(i)`, unless that is null. Threads split the columns, since many nodes add to the same
// row.
template <class Target>
void add_rows_to(Team& team, const float* rows, Index count, Index width, const Target& target) {
  constexpr Index line = 16;
  team.split(divide_up(width, line), 4, [&](Team&, Index begin, Index end) HWY_ATTR {
    const Index first = begin * line;
    const Index columns = std::min(end * line, width) - first;
    for (Index i = 0; i < count; ++i) {
      for (float* row : target(i)) {
        if (row != nullptr) add_rows(row + first, rows + (i * width) + first, columns, row + first);
      }
    }
  });
}

std::array<float*, 2> gradient_rows(const JointInputs& inputs, const JointInputGradients& dinputs,
                                    Node node) {
  const auto row_of = [&](float* array, Index row) {
    return array != nullptr ? array + (row * inputs.width) : nullptr;
  };
  return {row_of(dinputs.encoded, inputs.lattices.frame_row(node)),
          row_of(dinputs.predicted, inputs.lattices.position_row(node))};
}

void joint_sum_forward(Team& team, const JointSumForward& args) {
  const JointInputs& inputs = args.inputs;
  team.split(inputs.lattices.nodes, cpu::rows_per_thread(inputs.width),
             [&](Team&, Index begin, Index end) HWY_ATTR {
               for (Index i = begin; i < end; ++i)
                 compute_node(inputs, inputs.lattices.node_at(i), args.y + (i * inputs.width), nullptr);
             });
}

void joint_sum_backward(Team& team, const JointSumBackward& args) {
  const JointInputs& inputs = args.inputs;
  add_rows_to(team, args.dy, inputs.lattices.nodes, inputs.width, [&](Index i) HWY_ATTR {
    return gradient_rows(inputs, args.dinputs, inputs.lattices.node_at(i));
  });
}

void joint_arcs_forward(Team& team, const JointArcsForward& args) {
  const JointInputs& inputs = args.network.inputs;
  const Index classes = args.network.classes;
  const Index tokens = classes - args.durations.count;
  const Packed weight = pack_forward(team, args.network.weight, classes, inputs.width);
  for_each_tile(team, inputs.lattices.nodes, [&](Team& member, Index first, Index count) HWY_ATTR {
    const Operand hidden(member, count, inputs.width);
    const Tensor logits = member.scratch({count, classes});
    std::array<Node, cpu::tile_rows> nodes{};
    std::vector<float> values(inputs.width);
    for (Index i = 0; i < count; ++i) {
      nodes[i] = inputs.lattices.node_at(first + i);
      compute_node(inputs, nodes[i], values.data(), nullptr);
      hidden.store(i, values.data());
    }
    float* row = logits.data();
    multiply(member, hidden, 0, count, weight, {.data = row, .bias = args.network.bias});
    for (Index i = 0; i < count; ++i, row += classes) {
      args.arcs[first + i] =
          score_node(inputs.lattices, nodes[i], row, tokens, args.normalizers + (2 * (first + i)));
      score_durations(args.durations, first + i, row + tokens);
    }
  });
}

class BackwardPass {
 public:
  static constexpr Index chunk_nodes = 2048;

  BackwardPass(Team& team, const JointArcsBackward& args)
      : team_(team),
        args_(args),
        inputs_(args.network.inputs),
        classes_(args.network.classes),
        to_logits_(pack_forward(team, args.network.weight, classes_, inputs_.width)),
        to_hidden_(pack_backward(team, args.network.weight, classes_, inputs_.width)) {}

  void add_gradients(std::span<const Index> indices) const {
    const Index count = std::ssize(indices);
    Chunk chunk{indices,
                std::vector<Node>(count),
                Operand(team_, count, inputs_.width),
                Operand(team_, count, classes_),
                team_.scratch({count, classes_}),
                team_.scratch({count, inputs_.width})};
    for_each_tile(team_, count, [&](Team& member, Index first, Index rows) HWY_ATTR {
      differentiate(member, chunk, first, rows);
    });
    add_weight_gradients(team_, chunk.dlogits, {{chunk.hidden, args_.dweight}});
    add_rows_to(team_, chunk.unrounded_dlogits.data(), count, classes_,
                [&](Index) { return std::array{args_.dbias}; });
    add_rows_to(team_, chunk.dsums.data(), count, inputs_.width,
                [&](Index i) HWY_ATTR { return gradient_rows(inputs_, args_.dinputs, chunk.nodes[i]); });
  }

 private:
  struct Chunk {
    std::span<const Index> indices;
    std::vector<Node> nodes;
    Operand hidden;
    Operand dlogits;
    Tensor unrounded_dlogits;
    Tensor dsums;
  };

  void differentiate(Team& member, Chunk& chunk, Index first, Index count) const {
    const Index width = inputs_.width;
    const Tensor scratch = member.scratch({count + 1, width});
    float* slopes = scratch.data();
    float* values = slopes + (count * width);
    for (Index i = first; i < first + count; ++i) {
      chunk.nodes[i] = inputs_.lattices.node_at(chunk.indices[i]);
      compute_node(inputs_, chunk.nodes[i], values, slopes + ((i - first) * width));
      chunk.hidden.store(i, values);
    }

    const Index tokens = classes_ - args_.upstream.ddurations.count;
    float* row = chunk.unrounded_dlogits.data() + (first * classes_);
    multiply(member, chunk.hidden, first, count, to_logits_, {.data = row, .bias = args_.network.bias});
    for (Index i = first; i < first + count; ++i, row += classes_) {
      const Index index = chunk.indices[i];
      differentiate_node<false>(inputs_.lattices, chunk.nodes[i],
                                args_.upstream.weights(index, chunk.nodes[i].utterance), row, tokens,
                                args_.normalizers + (2 * index), row);
      differentiate_durations<false>(args_.upstream, index, chunk.nodes[i], row + tokens);
      chunk.dlogits.store(i, row);
    }

    float* dsums = chunk.dsums.data() + (first * width);
    multiply(member, chunk.dlogits, first, count, to_hidden_, {dsums});
    for_each_vector(count * width,
                    [=](auto at) HWY_ATTR { at.store(dsums, at.load(dsums) * at.load(slopes)); });
  }

  Team& team_;
  const JointArcsBackward& args_;
  const JointInputs& inputs_;
  Index classes_;
  Packed to_logits_;
  Packed to_hidden_;
};

void joint_arcs_backward(Team& team, const JointArcsBackward& args) {
  const BackwardPass pass(team, args);
  const Index nodes = args.network.inputs.lattices.nodes;
  const float least_flow = team.rounds_to_bf16() ? Upstream::least_flow_in_bf16 : Upstream::least_flow;
  std::vector<Index> chunk;
  for (Index index = 0; index < nodes; chunk.clear()) {
    for (; index < nodes && std::ssize(chunk) < BackwardPass::chunk_nodes; ++index) {
      if (args.upstream.matters(index, least_flow)) chunk.push_back(index);
    }
    if (!chunk.empty()) pass.add_gradients(chunk);
  }
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(JointSumForward, joint_sum_forward)
ASR_CPU_KERNEL(JointSumBackward, joint_sum_backward)
ASR_CPU_KERNEL(JointArcsForward, joint_arcs_forward)
ASR_CPU_KERNEL(JointArcsBackward, joint_arcs_backward)

}  // namespace asr::kernels
#endif
