#pragma once

#include <fmt/format.h>

#include <cmath>
#include <optional>

#include "asr/core/check.h"
#include "asr/core/units.h"
#include "asr/layers/linear.h"
#include "asr/losses/ctc.h"
#include "asr/losses/tdt.h"
#include "asr/losses/transducer.h"
#include "asr/models/heads/transducer.h"
#include "objectives/objective.h"

namespace asr {

/// The RNN-T loss, either exact or pruned as in k2, or the TDT loss if the head has durations. Each has an
/// optional auxiliary CTC loss on the encoder.
class TransducerObjective final : public Objective {
 public:
  TransducerObjective(Model& model, const TrainingOptions& options)
      : model_(model),
        head_(dynamic_cast<const TransducerHead&>(model.head())),
        settings_(options.transducer) {
    const auto add_output_layer = [&](const char* name, Index inputs) {
      return Linear(model.parameters(), std::string(Model::training_prefix) + name, inputs,
                    model.description().vocabulary.classes());
    };
    if (settings_.ctc_weight.value_or(0) > 0) ctc_output_ = add_output_layer("ctc", model.encoder_width());
    if (settings_.loss == TransducerSettings::Loss::pruned) {
      acoustic_output_ = add_output_layer("acoustic", model.encoder_width());
      linguistic_output_ = add_output_layer("linguistic", head_.predictor().output_width());
    }
  }

  static void validate(const HeadConfig& head, const TrainingOptions& options) {
    const bool is_tdt = !dynamic_cast<const TransducerConfig&>(head).durations.empty();
    require(!is_tdt || options.transducer.loss == TransducerSettings::Loss::exact, for_setting("loss"),
            "a token-and-duration transducer (TDT) has no pruned loss; use the exact loss");
    require(is_tdt || options.transducer.sigma == 0,
            "sigma applies only to a transducer with durations (TDT); remove it from the settings");
  }

  static Index min_frames(const HeadConfig& head, const Labels& labels) {
    // With no duration of 0, each label takes a frame, and so does the final blank.
    const std::vector<Index>& durations = dynamic_cast<const TransducerConfig&>(head).durations;
    if (!durations.empty() && durations[0] > 0) return std::ssize(labels) + 1;
    return divide_up(std::ssize(labels), most_labels_a_frame);
  }

  std::vector<Term> terms(Context& ctx, const Sequence& encoded, std::span<const Labels> labels,
                          double warmup_fraction) const override {
    const Sequence predicted = head_.predict(ctx, labels);
    const Joint joint = make_joint(ctx, encoded, predicted);
    std::vector<Term> terms;
    if (acoustic_output_ && linguistic_output_) {
      const TransducerOptions options{.fast_emit = static_cast<float>(settings_.fast_emit)};
      // The simple loss chooses the pruning ranges, which are poor until it has learnt something. So the
      // weight moves from the simple loss to the pruned loss during the warm-up.
      const CheapLoss simple =
          cheap_transducer_loss(ctx, (*acoustic_output_)(ctx, encoded), (*linguistic_output_)(ctx, predicted),
                                labels, settings_.band, options);
      terms.push_back({pruned_transducer_loss(ctx, joint, labels, simple.band, options),
                       static_cast<float>(std::lerp(0.1, 1.0, warmup_fraction))});
      terms.push_back({simple.losses, static_cast<float>(std::lerp(1.0, 0.5, warmup_fraction))});
    } else {
      terms.push_back({exact_loss(ctx, joint, labels, settings_), 1});
    }
    if (ctc_output_) {
      terms.push_back({ctc_loss(ctx, (*ctc_output_)(ctx, encoded), labels),
                       static_cast<float>(settings_.ctc_weight.value_or(0)), true});
    }
    return terms;
  }

  Tensor validation_losses(Context& ctx, const Sequence& encoded,
                           std::span<const Labels> labels) const override {
    return exact_loss(ctx, make_joint(ctx, encoded, head_.predict(ctx, labels)), labels, {});
  }

  void warn_about(const Dataset& train, TrainingObserver& observer) const override {
    if (!ctc_output_) return;
    Index count = 0;
    for (std::size_t i = 0; i < train.labels.size(); ++i) {
      const Index frames = model_.output_frames(train.corpus.utterances[i].measured.samples);
      if (ctc_frames_needed(train.labels[i]) > frames) ++count;
    }
    if (count == 0) return;
    observer.note(fmt::format(
        "{} utterances train without the auxiliary CTC loss: their {} are too many for a frame every {:g} "
        "ms. "
        "Smaller strides or more word pieces would fit",
        count, model_.description().vocabulary.unit_name(), 1000 * model_.output_frame_seconds()));
  }

 private:
  Tensor exact_loss(Context& ctx, const Joint& joint, std::span<const Labels> labels,
                    const TransducerSettings& settings) const {
    const std::vector<Index>& durations = head_.config().durations;
    const auto fast_emit = static_cast<float>(settings.fast_emit);
    if (durations.empty()) return fused_transducer_loss(ctx, joint, labels, {.fast_emit = fast_emit});
    return fused_tdt_loss(ctx, joint, labels, durations,
                          {.sigma = static_cast<float>(settings.sigma), .fast_emit = fast_emit});
  }

  Joint make_joint(Context& ctx, const Sequence& encoded, const Sequence& predicted) const {
    const bool tanh = head_.config().activation == kernels::Activation::tanh;
    return {head_.project(ctx, encoded), head_.project_predicted(ctx, predicted), head_.output_weight(),
            head_.output_bias(), tanh ? Joint::Activation::tanh : Joint::Activation::relu};
  }

  const Model& model_;
  const TransducerHead& head_;
  TransducerSettings settings_;
  std::optional<Linear> ctc_output_;
  // The simple loss adds the logits of these two layers, in place of running the joint network.
  std::optional<Linear> acoustic_output_;
  std::optional<Linear> linguistic_output_;
};

}  // namespace asr
