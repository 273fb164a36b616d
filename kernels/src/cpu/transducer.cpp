// The transducer's forward-backward algorithm on the CPU, in probabilities with a separate exponent (`Wide`).
// Each thread takes whole utterances. The nodes of an anti-diagonal t + u do not depend on each other, so
// each diagonal is stored as a row and vectorised.

#include "asr/kernels/transducer.h"

#include <cmath>
#include <vector>

#include "asr/core/units.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/transducer.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/softmax-inl.h"
#include "cpu/wide_row-inl.h"
#include "math/likelihood-inl.h"
// This include must come after softmax-inl.h.
#include "cpu/node-inl.h"

using cpu::Team;

// One utterance's transducer lattice, processed diagonal by diagonal. It must have at least one frame.
class Wavefront {
 public:
  Wavefront(const Team& team, const Lattices& lattices, Index utterance)
      : lattices_(lattices),
        utterance_(utterance),
        frames_(lattices.frames[utterance]),
        labels_(lattices.counts[utterance]),
        stride_(round_up(std::min(frames_, labels_ + 1), lanes)),
        storage_(team.scratch({frames_ + labels_, planes, stride_})),
        rows_(storage_.data()),
        state_stride_(labels_ + 2 + lanes),
        states_(4 * state_stride_) {}

  // Copies the arcs' log-probabilities into the diagonal layout. Returns false if one is NaN.
  bool read(const Arcs* arcs) const {
    for (Index diagonal = 0; diagonal < frames_ + labels_; ++diagonal) {
      std::fill_n(row(diagonal, blank_arcs), 2 * stride_, wide_zero_exponent);
    }
    bool valid = true;
    for_each_node([&](Index index, Index diagonal, Index column) HWY_ATTR {
      valid = valid && !std::isnan(arcs[index].blank + arcs[index].label);
      row(diagonal, blank_arcs)[column] = arcs[index].blank;
      row(diagonal, label_arcs)[column] = arcs[index].label;
    });
    return valid;
  }

  // The forward (alpha) recursion. Stores each node's alpha, and returns the loss.
  double sweep_forward() {
    // For each label position, the probability arriving from the previous diagonal by a blank arc, and by a
    // label arc.
    const auto [by_blank, by_label] = reset_states();
    by_blank.exponents[0] = 0;
    for (Index diagonal = 0; diagonal < frames_ + labels_; ++diagonal) {
      // Runs from the last vector to the first, since each writes to the next label position.
      for (Index column = (length(diagonal) - 1) / lanes * lanes; column >= 0; column -= lanes) {
        const Index u = first_position(diagonal) + column;
        const Wide alpha = by_blank.load(u) + by_label.load(u);
        alphas(diagonal).store(column, alpha);
        by_blank.store(u, alpha * arc(diagonal, blank_arcs, column));
        by_label.store(u + 1, alpha * arc(diagonal, label_arcs, column));
      }
    }
    likelihood_ = by_blank.broadcast(labels_);
    return negative_log(by_blank.mantissas[labels_], by_blank.exponents[labels_]);
  }

  // The backward (beta) recursion. Overwrites the arcs' log-probabilities with their posteriors, and returns
  // the loss again as a cross-check.
  double sweep_backward() {
    const WideRow betas = reset_states()[0];  // the next diagonal's betas, by label position
    betas.exponents[labels_] = 0;
    for (Index diagonal = frames_ + labels_ - 1; diagonal >= 0; --diagonal) {
      for (Index column = 0; column < length(diagonal); column += lanes) {
        const Index u = first_position(diagonal) + column;
        const Wide by_blank = betas.load(u) * arc(diagonal, blank_arcs, column);
        const Wide by_label = betas.load(u + 1) * arc(diagonal, label_arcs, column);
        betas.store(u, by_blank + by_label);
        const Wide alpha = alphas(diagonal).load(column);
        Whole{column}.store(row(diagonal, blank_arcs), posterior(alpha, by_blank, likelihood_));
        Whole{column}.store(row(diagonal, label_arcs), posterior(alpha, by_label, likelihood_));
      }
    }
    return negative_log(betas.mantissas[0], betas.exponents[0]);
  }

  void write(Arcs* flows) const {
    for_each_node([&](Index index, Index diagonal, Index column) HWY_ATTR {
      flows[index] = {row(diagonal, blank_arcs)[column], row(diagonal, label_arcs)[column]};
    });
  }

 private:
  enum Plane : std::uint8_t { blank_arcs, label_arcs, alpha_mantissas, alpha_exponents, planes };

  Index first_position(Index diagonal) const { return std::max<Index>(0, diagonal - (frames_ - 1)); }
  Index length(Index diagonal) const { return std::min(diagonal, labels_) + 1 - first_position(diagonal); }
  float* row(Index diagonal, Plane plane) const { return rows_ + (((diagonal * planes) + plane) * stride_); }
  WideRow alphas(Index diagonal) const {
    return {row(diagonal, alpha_mantissas), row(diagonal, alpha_exponents)};
  }
  HWY_INLINE Wide arc(Index diagonal, Plane plane, Index column) const {
    return wide_exp(Whole{column}.load(row(diagonal, plane)));
  }

  // Resets the recursion's two state rows to probability zero, and returns them.
  std::array<WideRow, 2> reset_states() {
    float* mantissas = states_.data();
    float* exponents = mantissas + (2 * state_stride_);
    std::fill_n(mantissas, 2 * state_stride_, 1.0F);
    std::fill_n(exponents, 2 * state_stride_, wide_zero_exponent);
    return {WideRow{mantissas, exponents}, WideRow{mantissas + state_stride_, exponents + state_stride_}};
  }

  template <class Visit>
  HWY_INLINE void for_each_node(const Visit& visit) const {
    for (Index t = 0, index = lattices_.offsets[utterance_]; t < frames_; ++t) {
      const Index start = lattices_.start(utterance_, t);
      for (Index u = start; u < start + lattices_.widths[utterance_]; ++u)
        visit(index++, t + u, u - first_position(t + u));
    }
  }

  const Lattices& lattices_;
  Index utterance_;
  Index frames_;
  Index labels_;
  Index stride_;
  Tensor storage_;
  float* rows_;
  Index state_stride_;
  std::vector<float> states_;
  Wide likelihood_{1.0F, 0.0F};
};

float utterance_loss(const Team& team, const TransducerSweep& args, Index utterance) {
  const Lattices& lattices = args.lattices;
  if (lattices.frames[utterance] == 0)
    return lattices.counts[utterance] == 0 ? 0 : std::numeric_limits<float>::infinity();
  Wavefront wavefront(team, lattices, utterance);
  if (!wavefront.read(args.arcs)) return std::numeric_limits<float>::quiet_NaN();
  const double loss = wavefront.sweep_forward();
  const double again = args.flows != nullptr ? wavefront.sweep_backward() : loss;
  if (args.flows != nullptr) wavefront.write(args.flows);
  return checked_loss(loss, again, lattices.frames[utterance] + lattices.counts[utterance]);
}

void transducer_sweep(Team& team, const TransducerSweep& args) {
  team.share(args.lattices.batch, [&](Team& member, Index utterance) HWY_ATTR {
    args.losses[utterance] = utterance_loss(member, args, utterance);
    if (args.flows == nullptr || std::isfinite(args.losses[utterance])) return;
    std::fill(args.flows + args.lattices.offsets[utterance],
              args.flows + args.lattices.offsets[utterance + 1], Arcs{});
  });
}

// Calls `body(index, node, row)` for every node of unpruned lattices, where `row` is that of its logits. Only
// a frame's first node is looked up, so that the address of the next logits never waits for a division.
template <class Body>
void for_each_node(Team& team, const Lattices& lattices, Index classes, NodePadding padding,
                   const Body& body) {
  team.split(lattices.nodes, cpu::rows_per_thread(classes), [&](Team&, Index index, Index end) HWY_ATTR {
    while (index < end) {
      Node node = lattices.node_at(index);
      const Index frame_end = std::min(end, index + lattices.widths[node.utterance] - node.position);
      for (Index row = padding.is_padded() ? padding.row_of(node) : index; index < frame_end; ++node.position)
        body(index++, node, row++);
    }
  });
}

void logit_arcs_forward(Team& team, const LogitArcsForward& args) {
  const Index tokens = args.classes - args.durations.count;
  for_each_node(
      team, args.lattices, args.classes, args.padding, [&](Index index, Node node, Index row) HWY_ATTR {
        const float* logits = args.logits + (row * args.classes);
        args.arcs[index] = score_node(args.lattices, node, logits, tokens, args.normalizers + (2 * index));
        score_durations(args.durations, index, logits + tokens);
      });
}

void logit_arcs_backward(Team& team, const LogitArcsBackward& args) {
  const Index tokens = args.classes - args.upstream.ddurations.count;
  for_each_node(team, args.lattices, args.classes, args.padding,
                [&](Index index, Node node, Index row) HWY_ATTR {
                  if (!args.upstream.matters(index)) return;
                  float* dlogits = args.dlogits + (row * args.classes);
                  differentiate_node<true>(args.lattices, node, args.upstream.weights(index, node.utterance),
                                           args.logits + (row * args.classes), tokens,
                                           args.normalizers + (2 * index), dlogits);
                  differentiate_durations<true>(args.upstream, index, node, dlogits + tokens);
                });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(TransducerSweep, transducer_sweep)
ASR_CPU_KERNEL(LogitArcsForward, logit_arcs_forward)
ASR_CPU_KERNEL(LogitArcsBackward, logit_arcs_backward)

}  // namespace asr::kernels
#endif
