#pragma once

// The steps that may follow the op of any simple layer: a norm, an activation, dropout and a residual
// connection.

#include "asr/models/layer.h"

namespace asr {

/// The `activation`, `ceiling` and `dropout` keys, for any config that has members of those names.
template <class Settings, class Config>
void activation_fields(Settings& settings, Config& config) {
  using enum kernels::Activation;
  settings.choice("activation", config.activation,
                  {{"none", none},
                   {"relu", relu},
                   {"clipped_relu", clipped_relu},
                   {"tanh", tanh},
                   {"sigmoid", sigmoid},
                   {"gelu", gelu},
                   {"silu", silu}});
  if (config.activation == clipped_relu) settings.field("ceiling", config.ceiling, {1e-3, 1e30});
  settings.field("dropout", config.dropout, dropout_rates);
}

struct EpilogueConfig {
  bool norm = false;
  double norm_epsilon = 1e-5;
  Index norm_groups = 0;  ///< Above 0, the norm is a group norm over time, not a layer norm.
  bool norm_after_activation = false;
  kernels::Activation activation = kernels::Activation::none;
  double ceiling = kernels::usual_ceiling;  ///< The upper limit of clipped_relu.
  double dropout = 0;
  bool residual = false;

  template <class Settings, class Self>
  static void fields(Settings& settings, Self& self) {
    settings.field("norm", self.norm);
    settings.field("norm_epsilon", self.norm_epsilon, {1e-12, 1});
    settings.field("norm_groups", self.norm_groups, optional_layer_widths);
    settings.field("norm_after_activation", self.norm_after_activation);
    activation_fields(settings, self);
    settings.field("residual", self.residual);
  }

  /// `layer` is the config that has this epilogue.
  void validate(const SettingsReader& table, const LayerConfig& layer, FrameShape input) const;
  void validate_as_predictor(const SettingsReader& table) const;
  std::optional<std::string> why_not_streaming() const;
};

class Epilogue {
 public:
  /// `name` is the layer's name, and `width` is its output width. `scale` multiplies the result before any
  /// residual is added.
  Epilogue(Parameters& parameters, std::string name, const EpilogueConfig& config, Index width,
           float scale = 1);

  /// Applies the steps to `result`, which the layer's op computed from `input`.
  Sequence operator()(Context& ctx, const Sequence& input, Branch result, const ForwardArgs& args) const;
  /// Runs a convolution and then the steps, fused into one pass where the steps allow it.
  Sequence convolve(Context& ctx, const Sequence& input, const ConvolutionWeights& convolution,
                    const ForwardArgs& args) const;

  bool has_residual() const { return config_.residual; }
  /// Fills in the fields of `layer` that describe these steps.
  kernels::PredictorLayer added_to(kernels::PredictorLayer layer) const;

 private:
  PointwiseSteps steps(const Sequence& input, const ForwardArgs& args) const;
  bool activates_first() const { return config_.norm && config_.norm_after_activation; }

  std::string name_;
  EpilogueConfig config_;
  float scale_;
  std::optional<LayerNorm> layer_norm_;
  std::optional<GroupNorm> group_norm_;
};

}  // namespace asr
