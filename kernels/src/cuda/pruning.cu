// Pruned RNN-T's trivial joiner. Its softmax denominators, and their gradients, take one f32 GEMM for each
// utterance, without padding.

#include "asr/kernels/pruning.h"

#include "cuda/matmul.h"
#include "cuda/softmax.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

#include "math/cheap_joint-inl.h"

// `CheapSide`, in a form that device code can use.
struct Side {
  Side(const CheapSide& side) : logits(side.logits), peaks(side.peaks), exps(side.exps) {}

  const float* logits;
  float* peaks;
  float* exps;
};

struct Exponentiate {
  Side side;

  __device__ void operator()(const auto& frame) const {
    const float peak = frame.reduce(-FLT_MAX, Max(), [&](auto at) { return at.load(side.logits); });
    if (frame.leads()) side.peaks[frame.row] = peak;
    frame.for_each([&](auto at) {
      at.store(side.exps, each([=](float logit) { return expf(logit - peak); }, at.load(side.logits)));
    });
  }
};

struct ScoreCheaply {
  Lattices lattices;
  Index classes;
  Side acoustic;
  Side linguistic;
  const float* sums;
  Arcs* arcs;

  __device__ void operator()(Place<1> at) const {
    const Node node = lattices.node_at(at.offset);
    const Index frame = lattices.frame_row(node);
    const Index position = lattices.position_row(node);
    const CheapNode rows{acoustic.logits + (frame * classes), linguistic.logits + (position * classes),
                         acoustic.peaks[frame], linguistic.peaks[position]};
    arcs[at.offset] = rows.arcs(lattices.blank, lattices.label_of(node), sums[at.offset]);
  }
};

struct WeighNodes {
  Lattices lattices;
  Upstream upstream;
  const float* sums;
  float* weights;

  __device__ void operator()(Place<1> at) const {
    weights[at.offset] =
        softmax_weight(upstream.weights(at.offset, lattices.node_at(at.offset).utterance), sums[at.offset]);
  }
};

template <bool acoustic>
struct AddSideGradient {
  Lattices lattices;
  Upstream upstream;
  const float* exps;
  const float* dexps;
  float* dlogits;

  __device__ void operator()(const auto& frame) const {
    const Index utterance = frame.utterance;
    if (lattices.frames[utterance] == 0) return;
    const auto product = [](float a, float b) { return a * b; };
    frame.for_each([&](auto at) { at.add(dlogits, each(product, at.load(exps), at.load(dexps))); });
    sync_along_x();

    float* row = dlogits + (frame.row * frame.width);
    const auto node_of = [&](Index i) {
      return acoustic ? Node{utterance, frame.time, i} : Node{utterance, i, frame.time};
    };
    const auto weights_of = [&](Index i) {
      return upstream.weights(lattices.index_of(node_of(i)), utterance);
    };
    const Index count = acoustic ? lattices.widths[utterance] : lattices.frames[utterance];
    Arcs total{};
    for (Index i = threadIdx.x; i < count; i += blockDim.x)
      total = {total.blank + weights_of(i).blank, total.label + weights_of(i).label};
    total.blank = reduce_along_x(total.blank, Sum());
    if (frame.leads()) row[lattices.blank] -= total.blank;

    if constexpr (acoustic) {
      // A class may occur several times in a transcript, so each class is updated by a single thread.
      for (Index u = 0; u + 1 < count; ++u) {
        const auto label = static_cast<unsigned>(lattices.label_of(node_of(u)));
        if ((label & (blockDim.x - 1)) == threadIdx.x) row[label] -= weights_of(u).label;
      }
    } else {
      total.label = reduce_along_x(total.label, Sum());
      if (const Index label = lattices.label_of(node_of(0)); label >= 0 && frame.leads())
        row[label] -= total.label;
    }
  }
};

struct Choose {
  ChooseBands args;

  __device__ void operator()(Place<1> at) const {
    const Index utterance = at.offset / args.lattices.time;
    const Index t = at.offset % args.lattices.time;
    if (t < args.lattices.frames[utterance]) args.choose(utterance, t);
  }
};

struct Connect {
  ChooseBands args;

  __device__ void operator()(Place<1> at) const { args.connect(at.offset); }
};

// One utterance's unpadded rows of the acoustic or linguistic exponentials, and their offset.
struct Rows {
  Rows(const CheapSide& side, Index utterance, Index classes)
      : offset(utterance * side.frames.time * classes),
        exps{side.exps + offset, side.frames.host_lengths[utterance], classes} {}

  Index offset;
  Matrix exps;
};

// Calls `body(first node, acoustic rows, linguistic rows)` for each utterance that has frames.
template <class Body>
void for_each_lattice(const CheapJoint& joint, const Body& body) {
  for (Index utterance = 0, first = 0; utterance < joint.lattices.batch; ++utterance) {
    const Rows acoustic(joint.acoustic, utterance, joint.classes);
    const Rows linguistic(joint.linguistic, utterance, joint.classes);
    if (acoustic.exps.rows > 0) body(first, acoustic, linguistic);
    first += acoustic.exps.rows * linguistic.exps.rows;
  }
}

void cheap_forward(const Gpu& gpu, const CheapArcsForward& args) {
  const CheapJoint& joint = args.joint;
  for (const CheapSide& side : {joint.acoustic, joint.linguistic}) {
    for_each_frame(gpu, side.frames, joint.classes, nullptr, {8, 4}, {{side.logits, side.exps}},
                   Exponentiate{side});
  }
  for_each_lattice(joint, [&](Index first, const Rows& acoustic, const Rows& linguistic) {
    multiply_unrounded(gpu, acoustic.exps, linguistic.exps.transpose(), joint.sums + first);
  });
  for_each_index(
      gpu, joint.lattices.nodes, {16},
      ScoreCheaply{joint.lattices, joint.classes, joint.acoustic, joint.linguistic, joint.sums, args.arcs});
}

template <bool of_acoustic>
void add_side_gradient(const Gpu& gpu, const CheapArcsBackward& args, const float* weights, float* dlogits) {
  if (dlogits == nullptr) return;
  const CheapJoint& joint = args.joint;
  const CheapSide& side = of_acoustic ? joint.acoustic : joint.linguistic;
  const Tensor dexps = gpu.scratch({side.frames.batch, side.frames.time, joint.classes});
  for_each_lattice(joint, [&](Index first, const Rows& acoustic, const Rows& linguistic) {
    const Matrix of_nodes{weights + first, acoustic.exps.rows, linguistic.exps.rows};
    if constexpr (of_acoustic) {
      multiply_unrounded(gpu, of_nodes, linguistic.exps, dexps.data() + acoustic.offset);
    } else {
      multiply_unrounded(gpu, of_nodes.transpose(), acoustic.exps, dexps.data() + linguistic.offset);
    }
  });
  for_each_frame(
      gpu, side.frames, joint.classes, nullptr, {16, 0, 8 * joint.lattices.nodes},
      {{side.exps, dexps.data(), dlogits}},
      AddSideGradient<of_acoustic>{joint.lattices, args.upstream, side.exps, dexps.data(), dlogits});
}

void cheap_backward(const Gpu& gpu, const CheapArcsBackward& args) {
  const Lattices& lattices = args.joint.lattices;
  const Tensor weights = gpu.scratch({lattices.nodes});
  for_each_index(gpu, lattices.nodes, {16},
                 WeighNodes{lattices, args.upstream, args.joint.sums, weights.data()});
  add_side_gradient<true>(gpu, args, weights.data(), args.dacoustic);
  add_side_gradient<false>(gpu, args, weights.data(), args.dlinguistic);
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const CheapArcsForward& args) { cuda::cheap_forward(gpu, args); }

void run(cuda::Gpu& gpu, const CheapArcsBackward& args) { cuda::cheap_backward(gpu, args); }

void run(cuda::Gpu& gpu, const ChooseBands& args) {
  for_each_index(gpu, args.lattices.batch * args.lattices.time, {4, 0, 8 * args.lattices.nodes},
                 cuda::Choose{args});
  for_each_index(gpu, args.lattices.batch, {8 * args.lattices.time}, cuda::Connect{args});
}

}  // namespace asr::kernels
