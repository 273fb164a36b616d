// The CTC forward-backward algorithm on the CPU. It works on probabilities with a separate exponent (`Wide`)
// instead of in log space, is vectorised over labels, and gives each thread whole utterances.
//
// Labels sit in slots 1 to U, between two slots that emit nothing. The forward sweep pairs each slot with the
// blank before it and starts in slot 1's blank; the backward sweep pairs it with the blank after it and
// starts in slot U's. A frame's posterior for a label is alpha * (beta before that frame's emission) /
// likelihood.

#include "asr/kernels/ctc.h"

#include <cmath>
#include <numbers>
#include <vector>

#include "asr/core/units.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/ctc.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/softmax-inl.h"
#include "cpu/wide_row-inl.h"
#include "math/ctc_cell-inl.h"
#include "math/likelihood-inl.h"

using cpu::Frame;
using cpu::Team;

HWY_INLINE double loss_of(Wide x) {
  return negative_log(hn::GetLane(x.mantissa.v), hn::GetLane(x.exponent.v));
}

// The CTC lattice of one utterance.
class Lattice {
 public:
  Lattice(const Team& team, const CtcForward& args, Index utterance)
      : problem_(args.problem),
        utterance_(utterance),
        first_row_(utterance * problem_.frames.time),
        frames_(problem_.frames.lengths[utterance]),
        labels_(problem_.label_frames.lengths[utterance]),
        slots_(round_up(labels_ + 2, lanes)),
        kept_rows_(args.posteriors != nullptr ? frames_ : 1),
        storage_(team.scratch({state_rows + (2 * kept_rows_), 2, slots_ + (2 * lanes)})),
        rows_(storage_.data()),
        classes_(slots_, static_cast<std::int32_t>(problem_.blank)),
        unused_slots_(slots_, wide_zero_exponent),
        repeats_(slots_ + 1) {
    const std::int32_t* labels = problem_.labels + (utterance * problem_.label_frames.time);
    for (Index slot = 1; slot <= labels_; ++slot) {
      classes_[slot] = labels[slot - 1];
      unused_slots_[slot] = 0;
      repeats_[slot] = classes_[slot] == classes_[slot - 1] ? 1 : 0;
    }
  }

  // The forward (alpha) recursion. Returns the loss, or NaN if a frame's logits hold NaN or +inf.
  double sweep_forward(float* normalizers) {
    start(1);
    for (Index t = 0; t < frames_; ++t) {
      const float* logits = problem_.logits + (problem_.strides().row(utterance_, t) * problem_.classes);
      if (problem_.time_major) prefetch_logits(t + 4);
      const Normalizer normalizer = normalizer_of(logits, problem_.classes);
      if (!std::isfinite(normalizer.log_sum)) return std::numeric_limits<double>::quiet_NaN();
      normalizers[2 * (first_row_ + t)] = normalizer.largest;
      normalizers[(2 * (first_row_ + t)) + 1] = normalizer.log_sum;

      const WideRow emitted = emissions(t);
      for (Index slot = 0; slot < slots_; slot += lanes) {
        const Real logit = hn::GatherIndex(Floats(), logits, hn::LoadU(Integers(), &classes_[slot]));
        emitted.store(slot, wide_exp(normalizer.log_probability(logit)));
      }
      advance<-1>(t, [kept = alpha(t)](Index slot, Wide, Wide label) HWY_ATTR { kept.store(slot, label); });
    }
    likelihood_ = blanks().broadcast(labels_ + 1) + label_states(frames_).broadcast(labels_);
    return loss_of(likelihood_);
  }

  // The backward (beta) recursion. Writes the posteriors, and returns the loss again as a cross-check.
  double sweep_backward(float* posteriors) {
    start(labels_);
    const Wide inverse{1.0F / likelihood_.mantissa, 0.0F - likelihood_.exponent};
    std::vector<float> shares(slots_);
    for (Index step = 0; step < frames_; ++step) {
      const Index t = frames_ - 1 - step;
      advance<1>(step,
                 [=, forward = alpha(t), out = shares.data()](Index slot, Wide arriving, Wide) HWY_ATTR {
                   const Wide before = forward.load(slot);
                   Whole{slot}.store(out, narrow({before.mantissa * arriving.mantissa * inverse.mantissa,
                                                  before.exponent + arriving.exponent + inverse.exponent}));
                 });
      std::copy_n(&shares[1], labels_,
                  posteriors + (problem_.strides().row(utterance_, t) * problem_.label_frames.time));
    }
    return loss_of(blanks().broadcast(0) + label_states(frames_).broadcast(1));
  }

 private:
  static constexpr Index state_rows = 3;

  // Each row has a margin of one SIMD vector on both sides, so that loading the previous or next label's
  // scores stays in bounds.
  WideRow row(Index index) const {
    const Index stride = slots_ + (2 * lanes);
    float* mantissas = rows_ + (2 * index * stride) + lanes;
    return {mantissas, mantissas + stride};
  }
  WideRow blanks() const { return row(0); }
  WideRow label_states(Index step) const { return row(1 + (step % 2)); }
  WideRow emissions(Index t) const { return row(state_rows + (kept_rows_ > 1 ? 2 * t : 0)); }
  WideRow alpha(Index t) const { return row(state_rows + (kept_rows_ > 1 ? 2 * t : 0) + 1); }

  // Time-major rows lie too far apart for the processor to foresee.
  void prefetch_logits(Index t) const {
    constexpr Index line = 16;
    if (t >= frames_) return;
    const float* logits = problem_.logits + (problem_.strides().row(utterance_, t) * problem_.classes);
    for (Index at = 0; at < std::min(problem_.classes + line - 1, 8 * line); at += line)
      __builtin_prefetch(logits + std::min(at, problem_.classes - 1));
  }

  void start(Index slot) {
    for (Index index = 0; index < state_rows; ++index) {
      for (Index at = -lanes; at <= slots_; at += lanes) row(index).store(at, {1.0F, wide_zero_exponent});
    }
    blanks().exponents[slot] = 0;
  }

  // Advances the alpha or beta recursion by one frame. The preceding label is at `slot + behind`. `visit` is
  // given the labels' probabilities before and after the frame's emission.
  template <int behind, class Visit>
  HWY_INLINE void advance(Index step, const Visit& visit) {
    const WideRow emitted = emissions(behind < 0 ? step : frames_ - 1 - step);
    const Wide blank_emission = emitted.broadcast(0);
    const WideRow blank = blanks();
    const WideRow before = label_states(step);
    const WideRow after = label_states(step + 1);
    const float* repeats = &repeats_[behind < 0 ? 0 : 1];
    const float* silence = unused_slots_.data();
    for (Index slot = 0, slots = slots_; slot < slots; slot += lanes) {
      const CtcPair arriving = ctc_arrivals({blank.load(slot), before.load(slot)}, before.load(slot + behind),
                                            Whole{slot}.load(repeats));
      Wide label = arriving.label * emitted.load(slot);
      label.exponent = label.exponent + Whole{slot}.load(silence);
      blank.store(slot, arriving.blank * blank_emission);
      after.store(slot, label);
      visit(slot, arriving.label, label);
    }
  }

  const CtcProblem& problem_;
  Index utterance_;
  Index first_row_;
  Index frames_;
  Index labels_;
  Index slots_;
  Index kept_rows_;  // one per frame if the backward recursion will run, otherwise 1
  Tensor storage_;
  float* rows_;
  // each slot's class. Slots with no label hold the blank, so slot 0 gathers its probability.
  std::vector<std::int32_t> classes_;
  std::vector<float> unused_slots_;  // an exponent offset that zeroes the slots with no label
  std::vector<float> repeats_;       // whether each slot's label equals the previous slot's
  Wide likelihood_{1.0F, 0.0F};
};

float utterance_loss(const Team& team, const CtcForward& args, Index utterance) {
  Lattice lattice(team, args, utterance);
  const double loss = lattice.sweep_forward(args.normalizers);
  const bool sweep_back = args.posteriors != nullptr && !std::isnan(loss);
  return checked_loss(loss, sweep_back ? lattice.sweep_backward(args.posteriors) : loss,
                      args.problem.frames.lengths[utterance]);
}

void ctc_forward(Team& team, const CtcForward& args) {
  team.share(args.problem.frames.batch, [&](Team& member, Index utterance) HWY_ATTR {
    args.losses[utterance] = utterance_loss(member, args, utterance);
  });
}

void ctc_backward(Team& team, const CtcBackward& args) {
  const CtcProblem& problem = args.problem;
  // Rows are taken in the order in which they are stored, so that each thread writes one range of the
  // gradient.
  const Frames& frames = problem.frames;
  const auto differentiate = [&](const Frame& frame) HWY_ATTR {
    if (!std::isfinite(args.losses[frame.utterance])) return;
    const float dloss = args.dlosses[frame.utterance];
    const Index offset = problem.strides().row(frame.utterance, frame.time) * problem.classes;
    const float* logits = problem.logits + offset;
    float* dlogits = args.dlogits + offset;
    const Normalizer normalizer{args.normalizers[2 * frame.row], args.normalizers[(2 * frame.row) + 1]};
    for_each_vector(problem.classes, [=](auto at) HWY_ATTR {
      const Real probability = bounded_exp(normalizer.log_probability(at.load(logits)));
      at.store(dlogits, mul_add(probability, dloss, at.load(dlogits)));
    });

    const Index count = problem.label_frames.lengths[frame.utterance];
    const std::int32_t* labels = problem.labels + (frame.utterance * problem.label_frames.time);
    const float* posteriors =
        args.posteriors + (problem.strides().row(frame.utterance, frame.time) * problem.label_frames.time);
    for (Index label = 0; label < count; ++label) dlogits[labels[label]] -= dloss * posteriors[label];
    dlogits[problem.blank] -=
        dloss * (1 - sum_over(count, [=](auto at) HWY_ATTR { return at.load(posteriors); }));
  };
  if (!problem.time_major) {
    for_each_frame(team, frames, problem.classes, nullptr,
                   [&](Team&, const Frame& frame) HWY_ATTR { differentiate(frame); });
    return;
  }
  team.split(frames.time, cpu::rows_per_thread(frames.batch * problem.classes),
             [&](Team&, Index begin, Index end) HWY_ATTR {
               for (Index t = begin; t < end; ++t) {
                 for (Index utterance = 0; utterance < frames.batch; ++utterance) {
                   if (t < frames.lengths[utterance])
                     differentiate({utterance, t, (utterance * frames.time) + t});
                 }
               }
             });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(CtcForward, ctc_forward)
ASR_CPU_KERNEL(CtcBackward, ctc_backward)

}  // namespace asr::kernels
#endif
