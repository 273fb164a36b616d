// The TDT's forward-backward algorithm on the CPU, in probabilities with a separate exponent (`Wide`). Each
// thread takes whole utterances, and vectorises along the anti-diagonals t + u.

#include "asr/kernels/tdt.h"

#include <cmath>
#include <vector>

#include "asr/core/units.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tdt.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/wide_row-inl.h"
#include "math/likelihood-inl.h"

using cpu::Team;

// One utterance's lattice, processed diagonal by diagonal. It must have at least one frame. The only node on
// diagonal T + U is the end of all paths, which no label arc may reach. Other arcs that pass the last frame
// need no test, since they land outside their diagonal's range of label positions.
class TdtWavefront {
 public:
  TdtWavefront(const Team& team, const TdtSweep& args, Index utterance)
      : args_(args),
        first_node_(args.lattices.offsets[utterance]),
        frames_(args.lattices.frames[utterance]),
        labels_(args.lattices.counts[utterance]),
        end_(frames_ + labels_),
        planes_(first_duration + args.scores.count),
        stride_(round_up(std::min(frames_, labels_ + 1), lanes)),
        storage_(team.scratch({end_, planes_, stride_})),
        rows_(storage_.data()),
        ring_stride_(labels_ + 2 + lanes),
        ring_(2 * args.ring_size() * ring_stride_),
        duration_flows_(args.scores.count * lanes) {}

  // Copies the log-probabilities into the diagonal layout. Returns false if one is NaN.
  bool read() const {
    std::fill_n(rows_, storage_.elements(), wide_zero_exponent);
    bool valid = true;
    for_each_node([&](Index index, Index diagonal, Index column) HWY_ATTR {
      const Arcs arcs = args_.arcs[index];
      row(diagonal, blank_arcs)[column] = arcs.blank - args_.sigma;
      row(diagonal, label_arcs)[column] = arcs.label - args_.sigma;
      float sum = arcs.blank + arcs.label;
      for (Index i = 0; i < args_.scores.count; ++i) {
        row(diagonal, first_duration + i)[column] = args_.scores.of(index)[i];
        sum += args_.scores.of(index)[i];
      }
      valid = valid && !std::isnan(sum);
    });
    return valid;
  }

  // The forward (alpha) recursion, in which the ring holds the probability that has so far arrived at each
  // node. Stores each node's alpha, and returns the loss.
  double sweep_forward() {
    clear_ring();
    ring(0).exponents[0] = 0;
    for (Index diagonal = 0; diagonal < end_; ++diagonal) {
      for (Index column = 0; column < length(diagonal); column += lanes) advance(diagonal, column);
    }
    const WideRow last = ring(end_);
    likelihood_ = last.broadcast(labels_);
    return negative_log(last.mantissas[labels_], last.exponents[labels_]);
  }

  // The backward (beta) recursion, in which the ring holds the betas. Overwrites the tokens'
  // log-probabilities with their posteriors and the durations' with their gradients, and returns the loss
  // again as a cross-check.
  double sweep_backward() {
    clear_ring();
    ring(end_).exponents[labels_] = 0;
    for (Index diagonal = end_ - 1; diagonal >= 0; --diagonal) {
      for (Index column = 0; column < length(diagonal); column += lanes) retreat(diagonal, column);
    }
    return negative_log(ring(0).mantissas[0], ring(0).exponents[0]);
  }

  void write() const {
    for_each_node([&](Index index, Index diagonal, Index column) HWY_ATTR {
      args_.flows[index] = {row(diagonal, blank_arcs)[column], row(diagonal, label_arcs)[column]};
      for (Index i = 0; i < args_.scores.count; ++i)
        args_.scores.of(index)[i] = row(diagonal, first_duration + i)[column];
    });
  }

 private:
  // The rows that each diagonal stores. One for each duration comes last.
  static constexpr Index blank_arcs = 0;
  static constexpr Index label_arcs = 1;
  static constexpr Index alpha_mantissas = 2;
  static constexpr Index alpha_exponents = 3;
  static constexpr Index first_duration = 4;

  HWY_INLINE static Wide zero() { return {1.0F, wide_zero_exponent}; }

  // The forward step for one vector of nodes.
  HWY_INLINE void advance(Index diagonal, Index column) {
    const Index u = first_position(diagonal) + column;
    const Wide alpha = ring(diagonal).load(u);
    ring(diagonal).store(u, zero());
    alphas(diagonal).store(column, alpha);
    const Wide by_blank = alpha * probability(diagonal, blank_arcs, column);
    const Wide by_label = alpha * probability(diagonal, label_arcs, column);
    for (Index i = 0; i < args_.scores.count; ++i) {
      const Index next = diagonal + args_.durations[i];
      const Wide duration = probability(diagonal, first_duration + i, column);
      if (next > diagonal && next <= end_) add_to(ring(next), u, by_blank * duration);
      if (next + 1 < end_) add_to(ring(next + 1), u + 1, by_label * duration);
    }
  }

  // The backward step for one vector of nodes.
  HWY_INLINE void retreat(Index diagonal, Index column) {
    const Index u = first_position(diagonal) + column;
    const Wide alpha = alphas(diagonal).load(column);
    const Wide blank = probability(diagonal, blank_arcs, column);
    const Wide label = probability(diagonal, label_arcs, column);
    const Real label_weight = 1 + args_.fast_emit;
    Wide beta = zero();
    Real blank_flow = 0.0F;
    Real label_flow = 0.0F;
    for (Index i = 0; i < args_.scores.count; ++i) {
      const Index next = diagonal + args_.durations[i];
      const Wide duration = probability(diagonal, first_duration + i, column);
      const Wide by_blank = next > diagonal && next <= end_ ? ring(next).load(u) * duration * blank : zero();
      const Wide by_label = next + 1 < end_ ? ring(next + 1).load(u + 1) * duration * label : zero();
      beta = beta + by_blank + by_label;
      const Real of_blank = posterior(alpha, by_blank, likelihood_);
      const Real of_label = posterior(alpha, by_label, likelihood_);
      blank_flow = blank_flow + of_blank;
      label_flow = label_flow + of_label;
      Whole{i * lanes}.store(duration_flows_.data(), of_blank + (of_label * label_weight));
    }
    ring(diagonal).store(u, beta);

    const Whole at{column};
    at.store(row(diagonal, blank_arcs), blank_flow);
    at.store(row(diagonal, label_arcs), label_flow);
    const Real total = blank_flow + (label_flow * label_weight);
    for (Index i = 0; i < args_.scores.count; ++i) {
      float* scores = row(diagonal, first_duration + i);
      at.store(scores,
               (bounded_exp(at.load(scores)) * total) - Whole{i * lanes}.load(duration_flows_.data()));
    }
  }

  HWY_INLINE static void add_to(WideRow sums, Index slot, Wide x) { sums.store(slot, sums.load(slot) + x); }

  Index first_position(Index diagonal) const { return std::max<Index>(0, diagonal - (frames_ - 1)); }
  Index length(Index diagonal) const { return std::min(diagonal, labels_) + 1 - first_position(diagonal); }
  float* row(Index diagonal, Index plane) const { return rows_ + (((diagonal * planes_) + plane) * stride_); }
  WideRow alphas(Index diagonal) const {
    return {row(diagonal, alpha_mantissas), row(diagonal, alpha_exponents)};
  }
  HWY_INLINE Wide probability(Index diagonal, Index plane, Index column) const {
    return wide_exp(Whole{column}.load(row(diagonal, plane)));
  }

  // A diagonal's row of the ring, by label position.
  WideRow ring(Index diagonal) {
    float* mantissas = ring_.data() + ((diagonal % args_.ring_size()) * ring_stride_);
    return {mantissas, mantissas + (args_.ring_size() * ring_stride_)};
  }
  void clear_ring() {
    const auto exponents = ring_.begin() + (args_.ring_size() * ring_stride_);
    std::fill(ring_.begin(), exponents, 1.0F);
    std::fill(exponents, ring_.end(), wide_zero_exponent);
  }

  template <class Visit>
  HWY_INLINE void for_each_node(const Visit& visit) const {
    for (Index t = 0, index = first_node_; t < frames_; ++t) {
      for (Index u = 0; u <= labels_; ++u) visit(index++, t + u, u - first_position(t + u));
    }
  }

  const TdtSweep& args_;
  Index first_node_;
  Index frames_;
  Index labels_;
  Index end_;  // the diagonal on which all paths end
  Index planes_;
  Index stride_;
  Tensor storage_;
  float* rows_;
  Index ring_stride_;
  std::vector<float> ring_;
  std::vector<float> duration_flows_;  // [durations, lanes]
  Wide likelihood_{1.0F, 0.0F};
};

float utterance_loss(const Team& team, const TdtSweep& args, Index utterance) {
  const Lattices& lattices = args.lattices;
  if (lattices.frames[utterance] == 0)
    return lattices.counts[utterance] == 0 ? 0 : std::numeric_limits<float>::infinity();
  TdtWavefront wavefront(team, args, utterance);
  if (!wavefront.read()) return std::numeric_limits<float>::quiet_NaN();
  const double loss = wavefront.sweep_forward();
  const double again = args.flows != nullptr ? wavefront.sweep_backward() : loss;
  if (args.flows != nullptr) wavefront.write();
  return checked_loss(loss, again, lattices.frames[utterance] + lattices.counts[utterance]);
}

void tdt_sweep(Team& team, const TdtSweep& args) {
  team.share(args.lattices.batch, [&](Team& member, Index utterance) HWY_ATTR {
    args.losses[utterance] = utterance_loss(member, args, utterance);
    if (args.flows == nullptr || std::isfinite(args.losses[utterance])) return;
    std::fill(args.flows + args.lattices.offsets[utterance],
              args.flows + args.lattices.offsets[utterance + 1], Arcs{});
  });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(TdtSweep, tdt_sweep)

}  // namespace asr::kernels
#endif
