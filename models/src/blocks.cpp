#include "blocks.h"

#include "asr/layers/fused_pointwise.h"
#include "asr/layers/pointwise.h"

namespace asr {
namespace {

LayerNorm norm_for(Parameters& parameters, const std::string& name, const LayerSpec& spec, Index width) {
  return {parameters, name, width, static_cast<float>(spec.norm_epsilon)};
}

AttentionOptions attention_options(const LayerSpec& spec) {
  return {spec.heads, spec.rotary, static_cast<float>(spec.attention_dropout)};
}

Sequence activate(Context& ctx, const std::string& name, const LayerSpec& spec, const Sequence& x,
                  double dropout) {
  return fused_pointwise(ctx, name, x,
                         {.activation = spec.activation,
                          .dropout = static_cast<float>(dropout),
                          .layer = name,
                          .ceiling = static_cast<float>(spec.ceiling)});
}

// x + scale * dropout(branch)
Sequence join(Context& ctx, const std::string& name, const LayerSpec& spec, const Sequence& x,
              const Sequence& branch, float scale = 1) {
  return fused_pointwise(
      ctx, name, branch,
      {.dropout = static_cast<float>(spec.dropout), .layer = name, .residual = &x, .scale = scale});
}

}  // namespace

FeedForward::FeedForward(Parameters& parameters, const std::string& name, const LayerSpec& spec, Index width)
    : name_(name),
      spec_(spec),
      inner_(parameters, name + ".inner", width, spec.feed_forward),
      outer_(parameters, name + ".outer", spec.feed_forward, width) {}

Sequence FeedForward::operator()(Context& ctx, const Sequence& x) const {
  return outer_(ctx, activate(ctx, name_, spec_, inner_(ctx, x), spec_.activation_dropout));
}

TransformerBlock::TransformerBlock(Parameters& parameters, const std::string& name, const LayerSpec& spec,
                                   Index width)
    : name_(name),
      spec_(spec),
      attention_norm_(norm_for(parameters, name + ".attention_norm", spec, width)),
      attention_(parameters, name + ".attention", width, attention_options(spec)),
      feed_forward_norm_(norm_for(parameters, name + ".feed_forward_norm", spec, width)),
      feed_forward_(parameters, name + ".feed_forward", spec, width) {
  if (spec.adapter == 0) return;
  const LayerSpec narrow{.feed_forward = spec.adapter, .activation = LayerSpec::Activation::relu};
  adapter_ = {norm_for(parameters, name + ".adapter_norm", narrow, width),
              {parameters, name + ".adapter", narrow, width}};
}

Sequence TransformerBlock::operator()(Context& ctx, const Sequence& input) const {
  Sequence x = input;
  const auto add_branch = [&](const char* suffix, const LayerNorm& norm, const auto& branch) {
    x = join(ctx, name_ + suffix, spec_, x, branch(ctx, spec_.pre_norm ? norm(ctx, x) : x));
    if (!spec_.pre_norm) x = norm(ctx, x);
  };
  add_branch(".attention.output", attention_norm_, attention_);
  add_branch(".feed_forward.outer", feed_forward_norm_, feed_forward_);
  return adapter_ ? add(ctx, adapter_->network(ctx, adapter_->norm(ctx, x)), x) : x;
}

GatedConvolution::GatedConvolution(Parameters& parameters, const std::string& name, const LayerSpec& spec,
                                   Index width)
    : name_(name),
      spec_(spec),
      inner_(parameters, name + ".inner", width, 2 * width),
      depthwise_(parameters, name + ".depthwise", width, width,
                 {.time = Window::centred(spec.kernel), .groups = width}),
      norm_(norm_for(parameters, name + ".norm", spec, width)),
      outer_(parameters, name + ".outer", width, width) {}

Sequence GatedConvolution::operator()(Context& ctx, const Sequence& x) const {
  return outer_(ctx, activate(ctx, name_, spec_, norm_(ctx, depthwise_(ctx, glu(ctx, inner_(ctx, x)))), 0));
}

ConformerBlock::ConformerBlock(Parameters& parameters, const std::string& name, const LayerSpec& spec,
                               Index width)
    : name_(name),
      spec_(spec),
      first_norm_(norm_for(parameters, name + ".first_norm", spec, width)),
      first_(parameters, name + ".first", spec, width),
      attention_norm_(norm_for(parameters, name + ".attention_norm", spec, width)),
      attention_(parameters, name + ".attention", width, attention_options(spec)),
      convolution_norm_(norm_for(parameters, name + ".convolution_norm", spec, width)),
      convolution_(parameters, name + ".convolution", spec, width),
      second_norm_(norm_for(parameters, name + ".second_norm", spec, width)),
      second_(parameters, name + ".second", spec, width),
      norm_(norm_for(parameters, name + ".norm", spec, width)) {}

Sequence ConformerBlock::operator()(Context& ctx, const Sequence& input) const {
  Sequence x = input;
  const auto add_branch = [&](const char* suffix, const LayerNorm& norm, const auto& branch, float scale) {
    x = join(ctx, name_ + suffix, spec_, x, branch(ctx, norm(ctx, x)), scale);
  };
  add_branch(".first.outer", first_norm_, first_, 0.5F);
  add_branch(".attention.output", attention_norm_, attention_, 1);
  add_branch(".convolution.outer", convolution_norm_, convolution_, 1);
  add_branch(".second.outer", second_norm_, second_, 0.5F);
  return norm_(ctx, x);
}

}  // namespace asr
