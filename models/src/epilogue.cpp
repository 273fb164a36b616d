#include "asr/models/epilogue.h"

#include <fmt/format.h>

#include <utility>

namespace asr {

void EpilogueConfig::validate(const SettingsReader& table, const LayerConfig& layer, FrameShape input) const {
  const Index width = layer.output(input).width();
  if (norm_groups > 0 && (!norm || width % norm_groups != 0)) {
    table.reject("norm_groups",
                 fmt::format("norm_groups needs norm = true, and must divide the output's width, {}", width));
  }
  if (residual && (width != input.width() || layer.time_window().stride != 1)) {
    table.reject("residual",
                 fmt::format("a residual layer needs a stride of 1 and its input's width, {}, not {}",
                             input.width(), width));
  }
}

void EpilogueConfig::validate_as_predictor(const SettingsReader& table) const {
  if (norm_groups > 0) table.reject("norm_groups", "a predictor cannot see later labels; remove this line");
}

std::optional<std::string> EpilogueConfig::why_not_streaming() const {
  if (norm && norm_groups > 0) return "normalises over the whole utterance";
  return std::nullopt;
}

Epilogue::Epilogue(Parameters& parameters, std::string name, const EpilogueConfig& config, Index width,
                   float scale)
    : name_(std::move(name)), config_(config), scale_(scale) {
  const auto epsilon = static_cast<float>(config.norm_epsilon);
  if (config.norm && config.norm_groups > 0)
    group_norm_.emplace(parameters, name_ + ".norm", width, config.norm_groups, epsilon);
  if (config.norm && config.norm_groups == 0)
    layer_norm_.emplace(parameters, name_ + ".norm", width, epsilon);
}

PointwiseSteps Epilogue::steps(const Sequence& input, const ForwardArgs& args) const {
  return {.activation = config_.activation,
          .dropout = static_cast<float>(config_.dropout),
          .layer = name_,
          .residual = config_.residual ? &input : nullptr,
          .ceiling = static_cast<float>(config_.ceiling),
          .scale = scale_,
          .output_type = args.output_type};
}

Sequence Epilogue::operator()(Context& ctx, const Sequence& input, Branch result,
                              const ForwardArgs& args) const {
  PointwiseSteps rest = steps(input, args);
  if (activates_first()) {
    result = fused_pointwise(ctx, name_, result,
                             {.activation = std::exchange(rest.activation, {}), .ceiling = rest.ceiling});
  }
  if (layer_norm_)
    return fused_layer_norm(ctx, std::move(result), ModuleAccess::weights_of(*layer_norm_), {.after = rest})
        .output;
  if (group_norm_) result = (*group_norm_)(ctx, fused_pointwise(ctx, name_, result, {}));
  return fused_pointwise(ctx, name_, result, rest);
}

Sequence Epilogue::convolve(Context& ctx, const Sequence& input, const ConvolutionWeights& convolution,
                            const ForwardArgs& args) const {
  if (layer_norm_ || activates_first())
    return (*this)(ctx, input, convolution_branch(ctx, input, convolution), args);
  const NormWeights norm = group_norm_ ? ModuleAccess::weights_of(*group_norm_) : NormWeights();
  return convolution_layer(ctx, input, convolution, group_norm_ ? &norm : nullptr, steps(input, args));
}

kernels::PredictorLayer Epilogue::added_to(kernels::PredictorLayer layer) const {
  const NormWeights norm = layer_norm_ ? ModuleAccess::weights_of(*layer_norm_) : NormWeights();
  layer.scale = norm.scale.data();
  layer.shift = norm.shift.data();
  layer.epsilon = static_cast<float>(config_.norm_epsilon);
  layer.ceiling = static_cast<float>(config_.ceiling);
  layer.function = config_.activation;
  layer.norm_after_activation = config_.norm_after_activation;
  layer.residual = config_.residual;
  return layer;
}

}  // namespace asr
