#pragma once

#include <variant>

#include "asr/layers/batch_norm.h"
#include "asr/models/block.h"

namespace asr {

/// A Conformer block: a half-step feed-forward module, self-attention, a convolution module, a second
/// half-step feed-forward module, and a layer norm.
struct ConformerConfig final : BlockConfig {
  enum class Norm : std::uint8_t { layer, frozen_batch };

  ConformerConfig() { activation = kernels::Activation::silu; }

  Index kernel = 31;  ///< The kernel size of the depthwise convolution.
  bool convolution_bias = true;
  Norm convolution_norm = Norm::layer;

  template <class Settings, class Self>
  static void fields(Settings& settings, Self& self) {
    block_fields(settings, self, [&] {
      settings.field("kernel", self.kernel, {1, 1024});
      settings.field("convolution_bias", self.convolution_bias);
      settings.choice("convolution_norm", self.convolution_norm,
                      {{"layer", Norm::layer}, {"frozen-batch", Norm::frozen_batch}});
    });
  }

  std::string_view type() const override { return "conformer"; }
  void read(SettingsReader& table) override { fields(table, *this); }
  void write(SettingsWriter& table) const override { fields(table, *this); }
  LayerCost cost(FrameShape input) const override {
    const auto width = static_cast<double>(input.width());
    return {width * (((attention_matrices() + 3) * width) + static_cast<double>((4 * feed_forward) + kernel)),
            feed_forward};
  }
  std::unique_ptr<Layer> build(Parameters& parameters, const std::string& name,
                               FrameShape input) const override;
};

/// The Conformer's convolution module. Where the paper has a batch norm, it has a layer norm or a batch norm
/// with frozen statistics, so that an utterance trains the same in any batch and on any number of GPUs.
class ConformerConvolution {
 public:
  /// `config` must outlive this module.
  ConformerConvolution(Parameters& parameters, const std::string& name, const ConformerConfig& config,
                       Index width)
      : name_(name),
        config_(&config),
        inner_(parameters, name + ".inner", width, 2 * width, config.convolution_bias),
        depthwise_(parameters, name + ".depthwise", width, width,
                   {.time = Window::centred(config.kernel), .groups = width},
                   {.bias = config.convolution_bias}),
        norm_(make_norm(parameters, name + ".norm", config, width)),
        outer_(parameters, name + ".outer", width, width, config.convolution_bias) {}

  Branch operator()(Context& ctx, const Sequence& x) const {
    const Branch convolved = gated_convolution(ctx, ModuleAccess::branch(ctx, inner_, x),
                                               ModuleAccess::weights_of(ctx, depthwise_));
    const PointwiseSteps steps = config_->activation_steps(name_, 0);
    const auto* layer_norm = std::get_if<LayerNorm>(&norm_);
    return ModuleAccess::branch(ctx, outer_,
                                layer_norm != nullptr
                                    ? fused_layer_norm(ctx, *layer_norm, convolved, {.after = steps}).output
                                    : std::get<FrozenBatchNorm>(norm_)(ctx, convolved, steps));
  }

 private:
  using AnyNorm = std::variant<LayerNorm, FrozenBatchNorm>;

  static AnyNorm make_norm(Parameters& parameters, const std::string& name, const ConformerConfig& config,
                           Index width) {
    if (config.convolution_norm == ConformerConfig::Norm::layer)
      return config.make_norm(parameters, name, width);
    return FrozenBatchNorm(parameters, name, width, static_cast<float>(config.norm_epsilon));
  }

  std::string name_;
  const ConformerConfig* config_;
  Linear inner_;
  Convolution depthwise_;
  AnyNorm norm_;
  Linear outer_;
};

class ConformerLayer final : public Layer {
 public:
  ConformerLayer(Parameters& parameters, const std::string& name, ConformerConfig config, FrameShape input)
      : name_(name),
        config_(std::move(config)),
        ffn1_norm_(config_.make_norm(parameters, name + ".first_norm", input.width())),
        ffn1_(parameters, name + ".first", config_, input.width()),
        attention_norm_(config_.make_norm(parameters, name + ".attention_norm", input.width())),
        attention_(config_.make_attention(parameters, name + ".attention", input.width())),
        convolution_norm_(config_.make_norm(parameters, name + ".convolution_norm", input.width())),
        convolution_(parameters, name + ".convolution", config_, input.width()),
        ffn2_norm_(config_.make_norm(parameters, name + ".second_norm", input.width())),
        ffn2_(parameters, name + ".second", config_, input.width()),
        final_norm_(config_.make_norm(parameters, name + ".norm", input.width())) {}

  Sequence forward(Context& ctx, const Sequence& input, const ForwardArgs& /*args*/) const override {
    PreNormStream stream(ctx, name_, config_, input, ffn1_norm_);
    stream.add(".first.outer", ffn1_(ctx, stream.normalized()), 0.5F, attention_norm_);
    stream.add(".attention.output", ModuleAccess::branch(ctx, attention_, stream.normalized()), 1,
               convolution_norm_);
    stream.add(".convolution.outer", convolution_(ctx, stream.normalized()), 1, ffn2_norm_);
    return fused_layer_norm(ctx, final_norm_, ffn2_(ctx, stream.normalized()),
                            {config_.residual_steps(name_ + ".second.outer", stream.sum(), 0.5F)})
        .output;
  }

 private:
  std::string name_;
  ConformerConfig config_;
  LayerNorm ffn1_norm_;
  FeedForward ffn1_;
  LayerNorm attention_norm_;
  SelfAttention attention_;
  LayerNorm convolution_norm_;
  ConformerConvolution convolution_;
  LayerNorm ffn2_norm_;
  FeedForward ffn2_;
  LayerNorm final_norm_;
};

inline std::unique_ptr<Layer> ConformerConfig::build(Parameters& parameters, const std::string& name,
                                                     FrameShape input) const {
  return std::make_unique<ConformerLayer>(parameters, name, *this, input);
}

}  // namespace asr
