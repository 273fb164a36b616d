#include "objective.h"

#include <cmath>

#include "asr/core/units.h"
#include "asr/losses/ctc.h"
#include "asr/losses/transducer.h"
#include "asr/models/heads/transducer.h"

namespace asr {
namespace {

const TransducerHead* transducer_of(const Model& model) {
  return dynamic_cast<const TransducerHead*>(&model.head());
}

Joint joint_of(Context& ctx, const TransducerHead& model, const Sequence& encoded,
               const Sequence& predicted) {
  const bool tanh = model.config().activation == kernels::Activation::tanh;
  return {model.project(ctx, encoded), model.project_predicted(ctx, predicted), model.output_weight(),
          model.output_bias(), tanh ? Joint::Activation::tanh : Joint::Activation::relu};
}

}  // namespace

Objective::Objective(Model& model, const TransducerTraining& options) : model_(model), options_(options) {
  if (transducer_of(model) == nullptr) return;
  const auto head = [&](const char* name, Index inputs) {
    return Linear(model.parameters(), std::string(Model::training_prefix) + name, inputs,
                  model.description().vocabulary.classes());
  };
  if (options.ctc_weight > 0) ctc_head_ = head("ctc", model.encoder_width());
  if (options.loss == TransducerTraining::Loss::pruned) {
    acoustic_head_ = head("acoustic", model.encoder_width());
    linguistic_head_ = head("linguistic", transducer_of(model)->predictor().output_width());
  }
}

std::vector<Objective::Term> Objective::terms(Context& ctx, const Sequence& encoded,
                                              std::span<const Labels> labels, double warmth) const {
  if (transducer_of(model_) == nullptr) return {{exact_losses(ctx, encoded, labels), 1}};
  const Sequence predicted = transducer_of(model_)->predict(ctx, labels);
  const Joint joint = joint_of(ctx, *transducer_of(model_), encoded, predicted);
  const TransducerOptions options{.fast_emit = static_cast<float>(options_.fast_emit)};
  std::vector<Term> terms;
  if (acoustic_head_ && linguistic_head_) {
    // The bands mean little until the cheap joint has learnt something.
    const CheapLoss cheap =
        cheap_transducer_loss(ctx, (*acoustic_head_)(ctx, encoded), (*linguistic_head_)(ctx, predicted),
                              labels, options_.band, options);
    terms.push_back({pruned_transducer_loss(ctx, joint, labels, cheap.band, options),
                     static_cast<float>(std::lerp(0.1, 1.0, warmth))});
    terms.push_back({cheap.losses, static_cast<float>(std::lerp(1.0, 0.5, warmth))});
  } else {
    terms.push_back({fused_transducer_loss(ctx, joint, labels, options), 1});
  }
  if (ctc_head_)
    terms.push_back(
        {ctc_loss(ctx, (*ctc_head_)(ctx, encoded), labels), static_cast<float>(options_.ctc_weight), true});
  return terms;
}

Tensor Objective::exact_losses(Context& ctx, const Sequence& encoded, std::span<const Labels> labels) const {
  const TransducerHead* transducer = transducer_of(model_);
  if (transducer == nullptr) return ctc_loss(ctx, model_.head().project(ctx, encoded), labels);
  return fused_transducer_loss(ctx, joint_of(ctx, *transducer, encoded, transducer->predict(ctx, labels)),
                               labels);
}

Index Objective::frames_needed(const Architecture& architecture, const Labels& labels) {
  return architecture.head->is_autoregressive() ? divide_up(std::ssize(labels), most_labels_a_frame)
                                                : ctc_frames_needed(labels);
}

}  // namespace asr
