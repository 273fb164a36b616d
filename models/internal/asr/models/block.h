#pragma once

// What Transformer and Conformer blocks have in common: settings, the feed-forward module and the residual
// stream.

#include "asr/layers/linear.h"
#include "asr/models/epilogue.h"

namespace asr {

/// The base of the layer types that are built around self-attention. They keep the shape of their input.
struct BlockConfig : LayerConfig {
  Index heads = 1;
  Index feed_forward = 0;           ///< The inner width of each feed-forward module.
  bool rotary = true;               ///< Rotary position embeddings (RoPE).
  bool relative_positions = false;  ///< Transformer-XL's relative positions.
  bool bias = true;                 ///< Whether the attention and feed-forward modules have biases.
  double norm_epsilon = 1e-5;
  kernels::Activation activation = kernels::Activation::gelu;
  double ceiling = kernels::usual_ceiling;  ///< The upper limit of clipped_relu.
  double dropout = 0;                       ///< Applied to the output of each residual branch.
  double attention_dropout = 0;
  double activation_dropout = 0;

  /// Lists the shared keys. `own_fields` lists the keys of the derived type, in their place among them.
  template <class Settings, class Self, class OwnFields>
  static void block_fields(Settings& settings, Self& self, const OwnFields& own_fields) {
    settings.field("heads", self.heads, {1, 1024});
    settings.field("feed_forward", self.feed_forward, layer_widths);
    settings.field("rotary", self.rotary);
    settings.field("relative_positions", self.relative_positions);
    settings.field("bias", self.bias);
    own_fields();
    settings.field("norm_epsilon", self.norm_epsilon, {1e-12, 1});
    activation_fields(settings, self);
    settings.field("attention_dropout", self.attention_dropout, dropout_rates);
    settings.field("activation_dropout", self.activation_dropout, dropout_rates);
  }

  void validate(const SettingsReader& table, FrameShape input) const override;
  FrameShape output(FrameShape input) const override { return input; }
  std::optional<std::string> why_not_streaming() const override { return "attends to the whole utterance"; }

  /// The number of [width, width] matrices in the attention module.
  int attention_matrices() const { return relative_positions ? 5 : 4; }
  LayerNorm make_norm(Parameters& parameters, const std::string& name, Index width) const;
  SelfAttention make_attention(Parameters& parameters, const std::string& name, Index width) const;
  /// The steps of `x + scale * dropout(branch)`. `name` keys the dropout mask, and must outlive the result.
  PointwiseSteps residual_steps(const std::string& name, const Sequence& x, float scale = 1) const;
  /// The steps of `dropout(activation(x))`, for a result that only feeds a matrix multiplication.
  PointwiseSteps activation_steps(const std::string& name, double dropout_rate) const;
};

Normalized fused_layer_norm(Context& ctx, const LayerNorm& norm, Branch x, const NormSteps& steps);

/// Two linear layers, with the block's activation and `activation_dropout` between them.
class FeedForward {
 public:
  /// `config` must outlive this module.
  FeedForward(Parameters& parameters, const std::string& name, const BlockConfig& config, Index width);

  Branch operator()(Context& ctx, const Sequence& x) const;

 private:
  std::string name_;
  const BlockConfig* config_;
  Linear inner_;
  Linear outer_;
};

/// The residual stream of a pre-norm block. Adding one branch and normalising for the next is a single fused
/// op.
class PreNormStream {
 public:
  PreNormStream(Context& ctx, const std::string& block, const BlockConfig& config, const Sequence& input,
                const LayerNorm& first_norm);

  const Sequence& sum() const { return sum_; }
  /// The input of the next branch.
  const Sequence& normalized() const { return normalized_; }

  /// `suffix`, after the block's name, keys the branch's dropout mask.
  void add(const char* suffix, const Branch& branch, float scale, const LayerNorm& next_norm);

 private:
  Context& ctx_;
  const std::string& block_;
  const BlockConfig& config_;
  Sequence sum_;
  Sequence normalized_;
};

}  // namespace asr
