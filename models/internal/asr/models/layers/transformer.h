#pragma once

#include "asr/models/block.h"

namespace asr {

/// A Transformer encoder block: self-attention, a feed-forward module, and optionally an adapter as in MMS.
struct TransformerConfig final : BlockConfig {
  bool pre_norm = true;
  Index adapter = 0;  ///< The adapter's bottleneck width; 0 for no adapter.

  template <class Settings, class Self>
  static void fields(Settings& settings, Self& self) {
    block_fields(settings, self, [&] {
      settings.field("pre_norm", self.pre_norm);
      settings.field("adapter", self.adapter, optional_layer_widths);
    });
  }

  std::string_view type() const override { return "transformer"; }
  void read(SettingsReader& table) override { fields(table, *this); }
  void write(SettingsWriter& table) const override { fields(table, *this); }
  LayerCost cost(FrameShape input) const override {
    const auto width = static_cast<double>(input.width());
    return {width * ((attention_matrices() * width) + (2 * static_cast<double>(feed_forward + adapter))),
            feed_forward};
  }
  std::unique_ptr<Layer> build(Parameters& parameters, const std::string& name,
                               FrameShape input) const override;
};

class TransformerLayer final : public Layer {
 public:
  TransformerLayer(Parameters& parameters, const std::string& name, TransformerConfig config,
                   FrameShape input)
      : name_(name),
        config_(std::move(config)),
        attention_norm_(config_.make_norm(parameters, name + ".attention_norm", input.width())),
        attention_(config_.make_attention(parameters, name + ".attention", input.width())),
        feed_forward_norm_(config_.make_norm(parameters, name + ".feed_forward_norm", input.width())),
        feed_forward_(parameters, name + ".feed_forward", config_, input.width()) {
    if (config_.adapter == 0) return;
    adapter_config_.feed_forward = config_.adapter;
    adapter_config_.activation = kernels::Activation::relu;
    adapter_ = {adapter_config_.make_norm(parameters, name + ".adapter_norm", input.width()),
                {parameters, name + ".adapter", adapter_config_, input.width()}};
  }

  Sequence forward(Context& ctx, const Sequence& input, const ForwardArgs& /*args*/) const override {
    Sequence x = config_.pre_norm ? pre_norm_branches(ctx, input) : post_norm_branches(ctx, input);
    if (!adapter_) return x;
    const Sequence normalized =
        fused_layer_norm(ctx, adapter_->norm, x, {.after = {.output_type = OutputType::matmul_input}}).output;
    return fused_pointwise(ctx, name_, adapter_->network(ctx, normalized), {.residual = &x});
  }

 private:
  struct Adapter {
    LayerNorm norm;
    FeedForward network;
  };

  Sequence pre_norm_branches(Context& ctx, const Sequence& input) const {
    PreNormStream stream(ctx, name_, config_, input, attention_norm_);
    stream.add(".attention.output", ModuleAccess::branch(ctx, attention_, stream.normalized()), 1,
               feed_forward_norm_);
    return fused_pointwise(ctx, name_, feed_forward_(ctx, stream.normalized()),
                           config_.residual_steps(name_ + ".feed_forward.outer", stream.sum()));
  }

  Sequence post_norm_branches(Context& ctx, const Sequence& input) const {
    const Normalized x = fused_layer_norm(
        ctx, attention_norm_, ModuleAccess::branch(ctx, attention_, input),
        {.before = config_.residual_steps(name_ + ".attention.output", input), .wants_operand = true});
    return fused_layer_norm(ctx, feed_forward_norm_, feed_forward_(ctx, x.operand),
                            {config_.residual_steps(name_ + ".feed_forward.outer", x.output)})
        .output;
  }

  std::string name_;
  TransformerConfig config_;
  LayerNorm attention_norm_;
  SelfAttention attention_;
  LayerNorm feed_forward_norm_;
  FeedForward feed_forward_;
  TransformerConfig adapter_config_;
  std::optional<Adapter> adapter_;
};

inline std::unique_ptr<Layer> TransformerConfig::build(Parameters& parameters, const std::string& name,
                                                       FrameShape input) const {
  return std::make_unique<TransformerLayer>(parameters, name, *this, input);
}

}  // namespace asr
