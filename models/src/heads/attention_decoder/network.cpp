#include <fmt/format.h>

#include "asr/kernels/int8_attention.h"
#include "asr/layers/general_attention.h"
#include "asr/models/heads/attention_decoder.h"
#include "asr/models/layers/positions.h"

namespace asr {

DecoderBlock::DecoderBlock(Parameters& parameters, const std::string& block_name, const BlockConfig& config,
                           Index width)
    : name(block_name),
      attention_norm(config.make_norm(parameters, block_name + ".attention_norm", width)),
      attention(config.make_attention(parameters, block_name + ".attention", width)),
      cross_norm(config.make_norm(parameters, block_name + ".cross_norm", width)),
      cross_query(parameters, block_name + ".cross.query", width, width),
      cross_key(parameters, block_name + ".cross.key", width, width, false),
      cross_value(parameters, block_name + ".cross.value", width, width),
      cross_output(parameters, block_name + ".cross.output", width, width),
      feed_forward_norm(config.make_norm(parameters, block_name + ".feed_forward_norm", width)),
      feed_forward(parameters, block_name + ".feed_forward", config, width) {}

AttentionDecoderHead::AttentionDecoderHead(Parameters& parameters, AttentionDecoderConfig config, Index width,
                                           Index classes)
    : config_(std::move(config)),
      embedding_(&WeightAccess::add_quantizable(parameters, "decoder.embedding",
                                                {classes + config_.special_tokens, width},
                                                Initializer::for_fan_in(width))),
      positions_(
          &parameters.add("decoder.positions", {config_.positions, width}, Initializer::for_fan_in(width))),
      norm_(config_.block.make_norm(parameters, "decoder.norm", width)) {
  for (Index i = 0; i < config_.layers; ++i)
    blocks_.emplace_back(parameters, fmt::format("decoder.{}", i), config_.block, width);
}

// The keys and values of the frames and of the tokens, and the queries that time the tokens.
double AttentionDecoderHead::search_bytes(Index frames, int beam) const {
  const Index width = embedding().dim(1);
  const bool has_int8_frames = is_int8() && width == config_.block.heads * kernels::Int8HeadLayout::head_size;
  const Index frame_bytes = has_int8_frames ? 2 : 8;
  return static_cast<double>(config_.layers * width *
                             ((frame_bytes * frames) + (12 * config_.positions * beam)));
}

// Each norm is fused with the residual sum before it, also from one block to the next.
Sequence AttentionDecoderHead::run_blocks(Context& ctx, const Branch& embedded, Attend to_tokens,
                                          Attend to_frames) const {
  const PointwiseSteps to_operand{.output_type = OutputType::matmul_input};
  const PointwiseSteps dropped{.dropout = static_cast<float>(config_.block.dropout),
                               .layer = "decoder.embedding"};
  Normalized x = fused_layer_norm(ctx, blocks_[0].attention_norm, embedded, {dropped, to_operand, true});
  const auto add_branch = [&](const std::string& name, const Branch& branch, const LayerNorm& next_norm) {
    x = fused_layer_norm(ctx, next_norm, branch,
                         {config_.block.residual_steps(name, x.sum), to_operand, true});
  };
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    const DecoderBlock& block = blocks_[i];
    add_branch(block.name + ".attention.output",
               ModuleAccess::branch(ctx, ModuleAccess::output_of(block.attention), to_tokens(i, x.output)),
               block.cross_norm);
    add_branch(block.name + ".cross.output",
               ModuleAccess::branch(ctx, block.cross_output, to_frames(i, x.output)),
               block.feed_forward_norm);
    add_branch(block.name + ".feed_forward.outer", block.feed_forward(ctx, x.output),
               i + 1 < blocks_.size() ? blocks_[i + 1].attention_norm : norm_);
  }
  return x.output;
}

Sequence AttentionDecoderHead::forward(Context& ctx, const Sequence& encoded,
                                       std::span<const std::vector<std::int32_t>> tokens) const {
  const auto attend = [&](const std::string& name, const std::array<Sequence, 3>& inputs, bool causal) {
    return general_attention(ctx, inputs[0], inputs[1], inputs[2],
                             {.heads = config_.block.heads,
                              .causal = causal,
                              .dropout = static_cast<float>(config_.block.attention_dropout),
                              .layer = name});
  };
  const auto to_tokens = [&](std::size_t block, const Sequence& x) {
    const AttentionWeights own = ModuleAccess::weights_of(blocks_[block].attention);
    const auto project = [&](std::size_t i) { return linear_in_f32(ctx, x, own.weights[i], own.biases[i]); };
    return attend(blocks_[block].name + ".attention", {project(0), project(1), project(2)}, true);
  };
  const auto to_frames = [&](std::size_t index, const Sequence& x) {
    const DecoderBlock& block = blocks_[index];
    const Sequence queries =
        fused_pointwise(ctx, block.name, ModuleAccess::branch(ctx, block.cross_query, x), {});
    return attend(block.name + ".cross",
                  {queries, block.cross_key(ctx, encoded), block.cross_value(ctx, encoded)}, false);
  };
  const Sequence embedded = add_positions(ctx, embed(ctx, embedding(), tokens), positions());
  return logits(ctx, run_blocks(ctx, embedded, to_tokens, to_frames));
}

}  // namespace asr
