// The TDT's forward-backward algorithm on a GPU, in probabilities with a separate exponent (`Wide`). There is
// a thread block for each utterance and direction, a thread for each label position, and one barrier per
// anti-diagonal. The posteriors and the durations' gradients are then computed for all nodes at once.

#include "asr/kernels/tdt.h"

#include "cuda/frames.cuh"
#include "cuda/sweeps.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

struct TdtSweeps {
  TdtSweep args;
  Wide* masses;       // [2, nodes]: alpha and beta. Null for inference.
  Wide* likelihoods;  // [2, batch]
  SweepStates states;
};

// One thread block's alpha or beta recursion over one utterance. Its state is two rings of diagonals. For
// alpha they hold the probability that has so far arrived at each node, by blank arcs and by label arcs, so
// that no two threads add to one sum. For beta, the first ring holds the betas.
class TdtWavefront {
 public:
  __device__ explicit TdtWavefront(const TdtSweeps& all)
      : all_(all),
        frames_(all.args.lattices.frames[blockIdx.x]),
        count_(all.args.lattices.counts[blockIdx.x]),
        ring_size_(static_cast<int>(all.args.ring_size())) {}

  // Runs the recursion and returns the likelihood. Its mantissa is NaN if a log-probability is NaN.
  __device__ Wide run() const {
    const int end = frames_ + count_;
    const int start_row = backward() ? end % ring_size_ : 0;
    const int start_position = backward() ? count_ : 0;
    for (int u = first_position(); u <= count_; u += stride()) {
      for (int row = 0; row < 2 * ring_size_; ++row)
        all_.states.row(row)[u] = {1, row == start_row && u == start_position ? 0 : wide_zero_exponent};
    }
    __syncthreads();

    const Index first_node = all_.args.lattices.offsets[blockIdx.x];
    bool valid = true;
    for (int step = 0; step < end; ++step) {
      const int diagonal = backward() ? end - 1 - step : step;
      for (int u = first_position(); u <= count_ && u <= diagonal; u += stride()) {
        const int t = diagonal - u;
        if (t >= frames_) continue;
        const Cell cell{first_node + (Index{t} * (count_ + 1)) + u, t, u, diagonal % ring_size_};
        valid = !std::isnan(backward() ? retreat(cell) : advance(cell)) && valid;
      }
      __syncthreads();
    }
    const Wide likelihood = backward() ? first_ring(0)[0] : first_ring(end % ring_size_)[count_];
    return __syncthreads_and(static_cast<int>(valid)) != 0 ? likelihood : Wide{NAN, 0};
  }

 private:
  struct Cell {
    Index index;
    int t;
    int u;
    int row;  // its diagonal's place in the rings
  };

  __device__ static bool backward() { return blockIdx.y == 1; }
  __device__ static int first_position() { return static_cast<int>(threadIdx.x); }
  __device__ static int stride() { return static_cast<int>(blockDim.x); }

  __device__ int wrap(int row) const { return row < ring_size_ ? row : row - ring_size_; }
  __device__ Wide* first_ring(int row) const { return all_.states.row(wrap(row)); }
  __device__ Wide* second_ring(int row) const { return all_.states.row(ring_size_ + wrap(row)); }

  __device__ bool has_blank_arc(const Cell& cell, int frames) const {
    return frames > 0 && cell.t + frames <= frames_;
  }
  __device__ bool has_label_arc(const Cell& cell, int frames) const {
    return cell.u < count_ && cell.t + frames < frames_;
  }

  // Passes a node's alpha along its arcs. Like `retreat`, it returns the sum of the node's log-probabilities.
  __device__ float advance(const Cell& cell) const {
    const TdtSweep& args = all_.args;
    const Arcs arcs = args.arcs[cell.index];
    const Wide alpha = first_ring(cell.row)[cell.u] + second_ring(cell.row)[cell.u];
    first_ring(cell.row)[cell.u] = second_ring(cell.row)[cell.u] = {1, wide_zero_exponent};
    if (all_.masses != nullptr) all_.masses[cell.index] = alpha;
    const Wide by_blank = alpha * wide_exp(arcs.blank - args.sigma);
    const Wide by_label = alpha * wide_exp(arcs.label - args.sigma);
    const auto add_to = [](Wide& sum, Wide x) { sum = sum + x; };
    float sum = arcs.blank + arcs.label;
    for (int i = 0; i < args.scores.count; ++i) {
      const int frames = args.durations[i];
      const float score = args.scores.of(cell.index)[i];
      const Wide duration = wide_exp(score);
      if (has_blank_arc(cell, frames)) add_to(first_ring(cell.row + frames)[cell.u], by_blank * duration);
      if (has_label_arc(cell, frames))
        add_to(second_ring(cell.row + frames + 1)[cell.u + 1], by_label * duration);
      sum += score;
    }
    return sum;
  }

  // Computes a node's beta from those at the ends of its arcs.
  __device__ float retreat(const Cell& cell) const {
    const TdtSweep& args = all_.args;
    const Arcs arcs = args.arcs[cell.index];
    Wide after_blank{1, wide_zero_exponent};
    Wide after_label{1, wide_zero_exponent};
    float sum = arcs.blank + arcs.label;
    for (int i = 0; i < args.scores.count; ++i) {
      const int frames = args.durations[i];
      const float score = args.scores.of(cell.index)[i];
      const Wide duration = wide_exp(score);
      if (has_blank_arc(cell, frames))
        after_blank = after_blank + (first_ring(cell.row + frames)[cell.u] * duration);
      if (has_label_arc(cell, frames))
        after_label = after_label + (first_ring(cell.row + frames + 1)[cell.u + 1] * duration);
      sum += score;
    }
    const Wide beta =
        (after_blank * wide_exp(arcs.blank - args.sigma)) + (after_label * wide_exp(arcs.label - args.sigma));
    first_ring(cell.row)[cell.u] = beta;
    all_.masses[args.lattices.nodes + cell.index] = beta;
    return sum;
  }

  const TdtSweeps& all_;
  int frames_;
  int count_;
  int ring_size_;
};

__global__ void __launch_bounds__(widest_sweep) tdt_wavefront_kernel(TdtSweeps all) {
  const Wide likelihood = TdtWavefront(all).run();
  if (threadIdx.x == 0) all.likelihoods[sweep_index()] = likelihood;
}

struct FinalizeTdtLoss {
  TdtSweeps all;

  __device__ void operator()(Place<1> at) const {
    const Lattices& lattices = all.args.lattices;
    const Index utterance = at.offset;
    const Wide forward = all.likelihoods[utterance];
    const Wide backward = all.masses != nullptr ? all.likelihoods[lattices.batch + utterance] : forward;
    all.args.losses[utterance] = checked_loss(negative_log(forward.mantissa, forward.exponent),
                                              negative_log(backward.mantissa, backward.exponent),
                                              lattices.frames[utterance] + lattices.counts[utterance]);
  }
};

struct ComputeTdtFlows {
  TdtSweeps all;

  __device__ Wide beta(Node node, bool after_blank) const {
    const Lattices& lattices = all.args.lattices;
    const Index index = lattices.index_of(node);
    if (index >= 0) return all.masses[lattices.nodes + index];
    const bool is_end =
        node.time == lattices.frames[node.utterance] && node.position == lattices.counts[node.utterance];
    return {1, is_end && after_blank ? 0 : wide_zero_exponent};
  }

  __device__ void operator()(Place<1> at) const {
    const TdtSweep& args = all.args;
    const Node node = args.lattices.node_at(at.offset);
    if (!std::isfinite(args.losses[node.utterance])) {
      args.flows[at.offset] = {};
      return;
    }
    const Wide alpha = all.masses[at.offset];
    const Wide likelihood = all.likelihoods[node.utterance];
    const Wide blank = wide_exp(args.arcs[at.offset].blank - args.sigma);
    const Wide label = wide_exp(args.arcs[at.offset].label - args.sigma);
    float* scores = args.scores.of(at.offset);
    const auto flows_of = [&](Index i) {
      const Wide duration = wide_exp(scores[i]);
      const Index t = node.time + args.durations[i];
      const Wide by_blank = beta({node.utterance, t, node.position}, true) * duration * blank;
      const Wide by_label = beta({node.utterance, t, node.position + 1}, false) * duration * label;
      return Arcs{t > node.time ? posterior(alpha, by_blank, likelihood) : 0,
                  posterior(alpha, by_label, likelihood)};
    };
    const auto weight_of = [&](Arcs flows) { return flows.blank + (flows.label * (1 + args.fast_emit)); };

    Arcs total{};
    for (Index i = 0; i < args.scores.count; ++i) {
      const Arcs flows = flows_of(i);
      total = {total.blank + flows.blank, total.label + flows.label};
    }
    args.flows[at.offset] = total;
    for (Index i = 0; i < args.scores.count; ++i)
      scores[i] = (expf(scores[i]) * weight_of(total)) - weight_of(flows_of(i));
  }
};

void tdt_sweep(const Gpu& gpu, const TdtSweep& args) {
  const Lattices& lattices = args.lattices;
  const bool training = args.flows != nullptr;
  const SweepPlan plan(gpu, lattices.batch, lattices.longest + 1, training, 2 * args.ring_size());
  const Tensor masses = training ? gpu.scratch({2, lattices.nodes, 2}) : Tensor();
  const Tensor likelihoods = gpu.scratch({2, lattices.batch, 2});
  const TdtSweeps all{args, wides(masses), wides(likelihoods), plan.states()};
  const Index score_bytes = 4 * args.scores.count;
  launch_kernel(gpu, tdt_wavefront_kernel,
                plan.launch({lattices.nodes * (score_bytes + (training ? 24 : 8))}), all);
  for_each_index(gpu, lattices.batch, {28}, FinalizeTdtLoss{all});
  if (training) for_each_index(gpu, lattices.nodes, {32 + (2 * score_bytes)}, ComputeTdtFlows{all});
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const TdtSweep& args) { cuda::tdt_sweep(gpu, args); }

}  // namespace asr::kernels
