// The transducer's forward-backward algorithm on a GPU, in probabilities with a separate exponent (`Wide`).
// There is a thread block for each utterance and direction, a thread for each label position, and one barrier
// per anti-diagonal. The arcs' posteriors are then computed for all nodes at once.

#include "asr/kernels/transducer.h"

#include "cuda/node.cuh"
#include "cuda/sweeps.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

struct Sweeps {
  Lattices lattices;
  const Arcs* arcs;
  Wide* masses;       // [2, nodes]: alpha and beta. Null for inference.
  Wide* likelihoods;  // [2, batch]
  SweepStates states;
};

// One thread block's alpha or beta recursion over one utterance. Beta is alpha with both axes reversed.
class Wavefront {
 public:
  __device__ explicit Wavefront(const Sweeps& all)
      : all_(all), frames_(all.lattices.frames[blockIdx.x]), count_(all.lattices.counts[blockIdx.x]) {}

  // Runs the recursion and returns the likelihood. Its mantissa is NaN if an arc is NaN.
  __device__ Wide run() const {
    Wide* by_blank = all_.states.row(0);
    Wide* by_label = all_.states.row(1);  // arrives from the previous position and diagonal
    Wide* next_by_label = all_.states.row(2);
    for (int slot = first_slot(); slot <= count_; slot += stride()) {
      by_blank[slot] = {1, slot == 0 ? 0 : wide_zero_exponent};
      by_label[slot] = next_by_label[slot] = {1, wide_zero_exponent};
    }
    __syncthreads();

    bool valid = true;
    LoadedNode ahead = load_node(0, first_slot());
    for (int diagonal = 0; diagonal < frames_ + count_; ++diagonal) {
      // Arcs are loaded one diagonal ahead, so that the recursion never waits for global memory.
      const LoadedNode first = ahead;
      ahead = load_node(diagonal + 1, first_slot());
      for (int slot = first_slot(); slot <= count_ && slot <= diagonal; slot += stride()) {
        if (diagonal - slot >= frames_) continue;
        const LoadedNode node = slot == first_slot() ? first : load_node(diagonal, slot);
        valid = valid && !std::isnan(node.arcs.blank + node.arcs.label);
        const Wide onward = advance(node, by_blank[slot], by_label[slot]);
        if (slot < count_) next_by_label[slot + 1] = onward;
      }
      Wide* const spent = by_label;
      by_label = next_by_label;
      next_by_label = spent;
      __syncthreads();
    }
    return __syncthreads_and(static_cast<int>(valid)) != 0 ? by_blank[count_] : Wide{NAN, 0};
  }

 private:
  struct LoadedNode {
    Index index;  // -1 outside the pruning band, where no arc can be taken
    Arcs arcs;
  };

  __device__ static bool backward() { return blockIdx.y == 1; }
  __device__ static int first_slot() { return static_cast<int>(threadIdx.x); }
  __device__ static int stride() { return static_cast<int>(blockDim.x); }

  __device__ LoadedNode load_node(int diagonal, int slot) const {
    const int step = diagonal - slot;
    const Index index = all_.lattices.index_of(
        {blockIdx.x, backward() ? frames_ - 1 - step : step, backward() ? count_ - slot : slot});
    return {index, index >= 0 ? all_.arcs[index] : Arcs{wide_zero_exponent, wide_zero_exponent}};
  }

  // Updates one node. Leaves in `by_blank` the probability that passes to the next frame, and returns that
  // which passes to the next label position.
  __device__ Wide advance(const LoadedNode& node, Wide& by_blank, Wide by_label) const {
    const Wide blank = wide_exp(node.arcs.blank);
    const Wide label = wide_exp(node.arcs.label);
    const Wide mass = backward() ? (by_blank * blank) + (by_label * label) : by_blank + by_label;
    if (all_.masses != nullptr && node.index >= 0)
      all_.masses[(blockIdx.y * all_.lattices.nodes) + node.index] = mass;
    by_blank = backward() ? mass : mass * blank;
    return backward() ? mass : mass * label;
  }

  const Sweeps& all_;
  int frames_;
  int count_;
};

__global__ void __launch_bounds__(widest_sweep) wavefront_kernel(Sweeps all) {
  const Wide likelihood = Wavefront(all).run();
  if (threadIdx.x == 0) all.likelihoods[sweep_index()] = likelihood;
}

struct FinalizeLoss {
  Sweeps all;
  float* losses;

  __device__ void operator()(Place<1> at) const {
    const Index utterance = at.offset;
    const Wide forward = all.likelihoods[utterance];
    const Wide backward = all.masses != nullptr ? all.likelihoods[all.lattices.batch + utterance] : forward;
    losses[utterance] = checked_loss(negative_log(forward.mantissa, forward.exponent),
                                     negative_log(backward.mantissa, backward.exponent),
                                     all.lattices.frames[utterance] + all.lattices.counts[utterance]);
  }
};

struct ComputeFlows {
  Sweeps all;
  const float* losses;
  Arcs* flows;

  __device__ Wide beta(Node node) const {
    const Lattices& lattices = all.lattices;
    const Index index = lattices.index_of(node);
    if (index >= 0) return all.masses[lattices.nodes + index];
    const bool is_end =
        node.time == lattices.frames[node.utterance] && node.position == lattices.counts[node.utterance];
    return {1, is_end ? 0 : wide_zero_exponent};
  }

  __device__ void operator()(Place<1> at) const {
    const Node node = all.lattices.node_at(at.offset);
    const Arcs arcs = all.arcs[at.offset];
    const auto flow = [&](float arc, Node to) {
      return posterior(all.masses[at.offset], wide_exp(arc) * beta(to), all.likelihoods[node.utterance]);
    };
    flows[at.offset] = std::isfinite(losses[node.utterance])
                           ? Arcs{flow(arcs.blank, {node.utterance, node.time + 1, node.position}),
                                  flow(arcs.label, {node.utterance, node.time, node.position + 1})}
                           : Arcs{};
  }
};

void sweep(const Gpu& gpu, const TransducerSweep& args) {
  const Lattices& lattices = args.lattices;
  const bool training = args.flows != nullptr;
  const SweepPlan plan(gpu, lattices.batch, lattices.longest + 1, training);
  const Tensor masses = training ? gpu.scratch({2, lattices.nodes, 2}) : Tensor();
  const Tensor likelihoods = gpu.scratch({2, lattices.batch, 2});
  const Sweeps all{lattices, args.arcs, wides(masses), wides(likelihoods), plan.states()};
  launch_kernel(gpu, wavefront_kernel, plan.launch({lattices.nodes * (training ? 24 : 8)}), all);
  for_each_index(gpu, lattices.batch, {28}, FinalizeLoss{all, args.losses});
  if (training) for_each_index(gpu, lattices.nodes, {32}, ComputeFlows{all, args.losses, args.flows});
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const TransducerSweep& args) { cuda::sweep(gpu, args); }

void run(cuda::Gpu& gpu, const LogitArcsForward& args) {
  for_each_frame(gpu, {1, args.lattices.nodes}, args.classes, nullptr, {4, 16 + (4 * args.durations.count)},
                 {{args.logits}},
                 cuda::ScoreNodes{{args.lattices, 0, args.logits, nullptr,
                                   args.classes - args.durations.count, args.padding},
                                  reinterpret_cast<cuda::Normalizer*>(args.normalizers),
                                  args.arcs,
                                  args.durations});
}

void run(cuda::Gpu& gpu, const LogitArcsBackward& args) {
  const Index durations = args.upstream.ddurations.count;
  for_each_frame(gpu, {1, args.lattices.nodes}, args.classes, nullptr, {12, 16 + (4 * durations)},
                 {{args.logits, args.dlogits}},
                 cuda::DifferentiateNodes{
                     {args.lattices, 0, args.logits, nullptr, args.classes - durations, args.padding},
                     reinterpret_cast<const cuda::Normalizer*>(args.normalizers),
                     args.upstream,
                     OutputView::adding_to(args.dlogits)});
}

}  // namespace asr::kernels
