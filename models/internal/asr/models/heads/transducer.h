#pragma once

#include "asr/decoder/transducer_search.h"
#include "asr/models/head.h"
#include "asr/models/network.h"

namespace asr {

/// The [transducer] table of an architecture file: an RNN-T's prediction network and joint network.
struct TransducerConfig final : HeadConfig {
  enum class Joint : std::uint8_t { concatenate, add };

  Index embedding = 256;
  double embedding_dropout = 0;
  LayerConfigs predictor;  ///< Linear layers, with either unidirectional LSTMs or causal convolutions.
  Joint joint = Joint::concatenate;
  Index joint_width = 256;
  kernels::Activation activation = kernels::Activation::tanh;  ///< The joint network's: tanh or relu.
  /// The numbers of frames by which a token-and-duration transducer (TDT) can advance, in increasing order.
  /// They include 1. Empty for a plain RNN-T.
  std::vector<Index> durations;

  /// The number of labels that the predictor's convolutions see; 1 if it has no convolution.
  Index context() const;
  bool is_recurrent() const;

  std::string_view family() const override { return "transducer"; }
  void read(SettingsReader& table, Index encoder_width) override;
  void write(SettingsWriter& writer) const override;

  int default_beam() const override { return 16; }
  bool has_frame_logits() const override { return false; }
  bool is_autoregressive() const override { return true; }
  bool has_row_per_class(std::string_view parameter) const override;
  std::unique_ptr<Head> build(Parameters& parameters, Index encoder_width, Index classes) const override;
};

/// An RNN-T's prediction network (predictor) and joint network.
class TransducerHead final : public Head {
 public:
  using TokenIds = std::vector<std::int32_t>;

  TransducerHead(Parameters& parameters, TransducerConfig config, Index encoder_width, Index classes);

  const TransducerConfig& config() const { return config_; }
  /// The token classes, the blank last.
  Index classes() const { return embedding().dim(0); }
  /// The rows of the joint network's output layer: the classes, then one for each duration.
  Index outputs() const { return output_bias().elements(); }
  /// [classes, embedding]. The blank's row is the start-of-sequence token.
  const Tensor& embedding() const { return embedding_->value; }
  const Network& predictor() const { return predictor_; }
  /// The predictor's layers, if all are LSTMs with no projection, norm, activation or residual connection.
  /// Otherwise it is empty.
  std::vector<kernels::PredictorLstm> plain_lstms() const;

  /// The predictor's output before the first label and after each label: [batch, labels + 1, width].
  Sequence predict(Context& ctx, std::span<const TokenIds> labels) const;
  /// Embeds the tokens and runs the predictor, from `states` if that is not empty. See `Network::forward`.
  Sequence run_predictor(Context& ctx, std::span<const TokenIds> tokens, std::span<LayerState> states) const;

  /// The joint network is linear before its activation, so the encoder's and the predictor's outputs are each
  /// projected once, and not at every node of the lattice.
  Sequence project(Context& ctx, const Sequence& encoded) const override;
  Sequence project_predicted(Context& ctx, const Sequence& predicted) const;
  const Tensor& predictor_projection() const { return predicted_weight_->values(); }
  /// The joint network's output layer, applied to activation(projected frame + projected prediction).
  Sequence logits(Context& ctx, const Sequence& hidden) const;
  const Tensor& output_weight() const { return output_weight_->values(); }
  const Tensor& output_bias() const { return output_bias_->value; }

  std::unique_ptr<Search> new_search(const SearchOptions& options, const WordScorer& words) const override;
  /// Scores hypotheses for a search on the host. `frames` come from `project`. The head and the context must
  /// outlive the scorer.
  std::unique_ptr<TransducerScorer> scorer(Context& ctx, const Sequence& frames) const;

 private:
  TransducerConfig config_;
  const Parameters* parameters_;
  const Parameter* embedding_;
  Network predictor_;
  const Weight* encoded_weight_;
  const Weight* predicted_weight_;  // equals encoded_weight_ in an additive joint
  const Parameter* joint_bias_;
  const Weight* output_weight_;
  const Parameter* output_bias_;
};

}  // namespace asr
