#pragma once

#include "asr/decoder/transducer_search.h"
#include "asr/models/network.h"

namespace asr {

/// What a transducer puts after its encoder: the predictor and the joint network.
class Transducer {
 public:
  using Tokens = std::vector<std::int32_t>;

  /// It has a row for each class. The blank's stands for the start of a transcript.
  static constexpr std::string_view embedding_name = "predictor.embedding";

  Transducer(Parameters& parameters, const TransducerSpec& spec, Index encoder_width, Index classes);

  const TransducerSpec& spec() const { return spec_; }
  Index predictor_width() const { return predictor_.output_width(); }

  /// A row for the start, and one after each label.
  Sequence predict(Context& ctx, std::span<const Tokens> labels) const;

  /// Both kinds of joint are linear before their activation, so each side is projected once and not at each
  /// node.
  Sequence project_encoded(Context& ctx, const Sequence& encoded) const;
  Sequence project_predicted(Context& ctx, const Sequence& predicted) const;
  const Tensor& output_weight() const { return output_weight_->values(); }
  const Tensor& output_bias() const { return output_bias_->value; }

  /// It uses this object and the context.
  std::unique_ptr<TransducerScorer> scorer(Context& ctx, const Sequence& encoded) const;

 private:
  class Scorer;
  friend class TransducerGpuSearch;

  Sequence run_predictor(Context& ctx, std::span<const Tokens> tokens, std::span<LstmState> carried) const;

  const Parameters* parameters_;
  TransducerSpec spec_;
  Index classes_;
  const Parameter* embedding_;
  Network predictor_;
  const Weight* encoded_weight_;
  const Weight* predicted_weight_;  // the same, in an additive joint
  const Parameter* joint_bias_;
  const Weight* output_weight_;
  const Parameter* output_bias_;
};

}  // namespace asr
