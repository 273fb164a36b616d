#include "asr/models/block.h"

#include <fmt/format.h>

namespace asr {

void BlockConfig::validate(const SettingsReader& table, FrameShape input) const {
  table.require_key("heads");
  table.require_key("feed_forward");
  if (input.width() % heads != 0)
    table.reject("heads", fmt::format("heads must divide the input's width, {}", input.width()));
  if (rotary && relative_positions)
    table.reject("relative_positions", "a block has one kind of positions; add rotary = false");
}

LayerNorm BlockConfig::make_norm(Parameters& parameters, const std::string& name, Index width) const {
  return {parameters, name, width, static_cast<float>(norm_epsilon)};
}

SelfAttention BlockConfig::make_attention(Parameters& parameters, const std::string& name,
                                          Index width) const {
  return {parameters,
          name,
          width,
          {heads, rotary, static_cast<float>(attention_dropout), relative_positions, bias}};
}

PointwiseSteps BlockConfig::residual_steps(const std::string& name, const Sequence& x, float scale) const {
  return {.dropout = static_cast<float>(dropout), .layer = name, .residual = &x, .scale = scale};
}

PointwiseSteps BlockConfig::activation_steps(const std::string& name, double dropout_rate) const {
  return {.activation = activation,
          .dropout = static_cast<float>(dropout_rate),
          .layer = name,
          .ceiling = static_cast<float>(ceiling),
          .output_type = OutputType::matmul_input};
}

Normalized fused_layer_norm(Context& ctx, const LayerNorm& norm, Branch x, const NormSteps& steps) {
  return fused_layer_norm(ctx, std::move(x), ModuleAccess::weights_of(norm), steps);
}

FeedForward::FeedForward(Parameters& parameters, const std::string& name, const BlockConfig& config,
                         Index width)
    : name_(name),
      config_(&config),
      inner_(parameters, name + ".inner", width, config.feed_forward, config.bias),
      outer_(parameters, name + ".outer", config.feed_forward, width, config.bias) {}

Branch FeedForward::operator()(Context& ctx, const Sequence& x) const {
  const Sequence hidden =
      ModuleAccess::activated(ctx, inner_, x, config_->activation_steps(name_, config_->activation_dropout));
  return ModuleAccess::branch(ctx, outer_, hidden);
}

PreNormStream::PreNormStream(Context& ctx, const std::string& block, const BlockConfig& config,
                             const Sequence& input, const LayerNorm& first_norm)
    : ctx_(ctx),
      block_(block),
      config_(config),
      sum_(input),
      normalized_(
          fused_layer_norm(ctx, first_norm, input, {.after = {.output_type = OutputType::matmul_input}})
              .output) {}

void PreNormStream::add(const char* suffix, const Branch& branch, float scale, const LayerNorm& next_norm) {
  const Normalized added = fused_layer_norm(ctx_, next_norm, branch,
                                            {config_.residual_steps(block_ + suffix, sum_, scale),
                                             {.output_type = OutputType::matmul_input},
                                             true});
  sum_ = added.sum;
  normalized_ = added.output;
}

}  // namespace asr
