#include "blocks.h"

namespace asr {
namespace {

LayerNorm norm_for(Parameters& parameters, const std::string& name, const LayerSpec& spec, Index width) {
  return {parameters, name, width, static_cast<float>(spec.norm_epsilon)};
}

AttentionOptions attention_options(const LayerSpec& spec) {
  return {spec.heads, spec.rotary, static_cast<float>(spec.attention_dropout)};
}

PointwiseSteps activating(const std::string& name, const LayerSpec& spec, double dropout) {
  return {.activation = spec.activation,
          .dropout = static_cast<float>(dropout),
          .layer = name,
          .ceiling = static_cast<float>(spec.ceiling),
          .output_type = OutputType::matmul_input};
}

// x + scale * dropout(branch)
PointwiseSteps joining(const std::string& name, const LayerSpec& spec, const Sequence& x, float scale = 1) {
  return {.dropout = static_cast<float>(spec.dropout), .layer = name, .residual = &x, .scale = scale};
}

Normalized normalize(Context& ctx, const LayerNorm& norm, Branch x, const NormSteps& steps) {
  return fused_layer_norm(ctx, std::move(x), ModuleAccess::weights_of(norm), steps);
}

// A residual stream whose branches each start with a norm. That norm also joins the branch before it.
class PreNormStream {
 public:
  PreNormStream(Context& ctx, const std::string& block, const LayerSpec& spec, const Sequence& input,
                const LayerNorm& first)
      : ctx_(ctx),
        block_(block),
        spec_(spec),
        sum_(input),
        normalized_(
            normalize(ctx, first, input, {.after = {.output_type = OutputType::matmul_input}}).output) {}

  const Sequence& sum() const { return sum_; }
  // The next branch's input.
  const Sequence& normalized() const { return normalized_; }

  void add(const char* suffix, const Branch& branch, float scale, const LayerNorm& next) {
    const Normalized joined = normalize(
        ctx_, next, branch,
        {joining(block_ + suffix, spec_, sum_, scale), {.output_type = OutputType::matmul_input}, true});
    sum_ = joined.sum;
    normalized_ = joined.output;
  }

 private:
  Context& ctx_;
  const std::string& block_;
  const LayerSpec& spec_;
  Sequence sum_;
  Sequence normalized_;
};

}  // namespace

FeedForward::FeedForward(Parameters& parameters, const std::string& name, const LayerSpec& spec, Index width)
    : name_(name),
      spec_(spec),
      inner_(parameters, name + ".inner", width, spec.feed_forward),
      outer_(parameters, name + ".outer", spec.feed_forward, width) {}

Branch FeedForward::operator()(Context& ctx, const Sequence& x) const {
  const Sequence hidden = fused_pointwise(ctx, name_, ModuleAccess::branch(ctx, inner_, x),
                                          activating(name_, spec_, spec_.activation_dropout));
  return ModuleAccess::branch(ctx, outer_, hidden);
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
  Sequence x = spec_.pre_norm ? pre_norm_branches(ctx, input) : post_norm_branches(ctx, input);
  if (!adapter_) return x;
  const Sequence normalized =
      normalize(ctx, adapter_->norm, x, {.after = {.output_type = OutputType::matmul_input}}).output;
  return fused_pointwise(ctx, name_, adapter_->network(ctx, normalized), {.residual = &x});
}

Sequence TransformerBlock::pre_norm_branches(Context& ctx, const Sequence& input) const {
  PreNormStream stream(ctx, name_, spec_, input, attention_norm_);
  stream.add(".attention.output", ModuleAccess::branch(ctx, attention_, stream.normalized()), 1,
             feed_forward_norm_);
  return fused_pointwise(ctx, name_, feed_forward_(ctx, stream.normalized()),
                         joining(name_ + ".feed_forward.outer", spec_, stream.sum()));
}

Sequence TransformerBlock::post_norm_branches(Context& ctx, const Sequence& input) const {
  const Normalized x =
      normalize(ctx, attention_norm_, ModuleAccess::branch(ctx, attention_, input),
                {.before = joining(name_ + ".attention.output", spec_, input), .wants_operand = true});
  return normalize(ctx, feed_forward_norm_, feed_forward_(ctx, x.operand),
                   {joining(name_ + ".feed_forward.outer", spec_, x.output)})
      .output;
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

Branch GatedConvolution::operator()(Context& ctx, const Sequence& x) const {
  const Branch convolved =
      gated_convolution(ctx, ModuleAccess::branch(ctx, inner_, x), ModuleAccess::weights_of(ctx, depthwise_));
  return ModuleAccess::branch(
      ctx, outer_, normalize(ctx, norm_, convolved, {.after = activating(name_, spec_, 0)}).output);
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
  PreNormStream stream(ctx, name_, spec_, input, first_norm_);
  stream.add(".first.outer", first_(ctx, stream.normalized()), 0.5F, attention_norm_);
  stream.add(".attention.output", ModuleAccess::branch(ctx, attention_, stream.normalized()), 1,
             convolution_norm_);
  stream.add(".convolution.outer", convolution_(ctx, stream.normalized()), 1, second_norm_);
  return normalize(ctx, norm_, second_(ctx, stream.normalized()),
                   {joining(name_ + ".second.outer", spec_, stream.sum(), 0.5F)})
      .output;
}

}  // namespace asr
