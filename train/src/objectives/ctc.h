#pragma once

#include "asr/losses/ctc.h"
#include "objectives/objective.h"

namespace asr {

/// The connectionist temporal classification (CTC) loss.
class CtcObjective final : public Objective {
 public:
  CtcObjective(const Model& model, const TrainingOptions& /*options*/) : head_(model.head()) {}

  static Index min_frames(const HeadConfig& /*head*/, const Labels& labels) {
    return ctc_frames_needed(labels);
  }

  std::vector<Term> terms(Context& ctx, const Sequence& encoded, std::span<const Labels> labels,
                          double /*warmup_fraction*/) const override {
    return {{validation_losses(ctx, encoded, labels), 1}};
  }

  Tensor validation_losses(Context& ctx, const Sequence& encoded,
                           std::span<const Labels> labels) const override {
    return ctc_loss(ctx, head_.project(ctx, encoded), labels);
  }

 private:
  const Head& head_;
};

}  // namespace asr
