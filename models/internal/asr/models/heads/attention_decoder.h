#pragma once

// The attention encoder-decoder family, as in Whisper: a pre-norm Transformer decoder with learnt positions,
// whose embedding is also its output layer.

#include <deque>

#include "asr/models/head.h"
#include "asr/models/layers/transformer.h"

namespace asr {

/// The ids of the tokens that steer the decoder. They follow the end-of-text token.
struct ControlTokens {
  Index start = 0;  ///< The tokens of the languages follow it, in their order.
  Index transcribe = 0;
  Index translate = 0;
  Index previous = 0;  ///< Starts a prompt.
  Index no_speech = 0;
  Index no_timestamps = 0;
};

struct AttentionDecoderConfig final : HeadConfig {
  AttentionDecoderConfig() { block.rotary = false; }

  Index layers = 1;
  TransformerConfig block;   ///< Only its heads, its feed-forward width and its dropout rates may be set.
  Index positions = 448;     ///< The most tokens in a window, with the prompt and the control tokens.
  Index special_tokens = 0;  ///< The number of tokens after the end-of-text token.
  ControlTokens control;
  /// The codes of the languages that have a token. Without any, the model gets no language or task token.
  std::vector<std::string> languages;
  std::string default_language;  ///< Empty if the language is to be detected.
  bool translates = false;
  bool always_translates = false;       ///< True for a fine-tune whose only task is translation.
  std::vector<Index> suppressed;        ///< Text tokens that are never written.
  std::vector<Index> suppressed_first;  ///< Tokens that never start a window's text.
  /// The cross-attention heads that follow the audio's time, each as layer * heads + head.
  std::vector<Index> alignment_heads;

  std::string_view family() const override { return "attention_decoder"; }
  std::string_view title() const override { return "Whisper-style decoder"; }
  void read(SettingsReader& table, Index encoder_width) override;
  void write(SettingsWriter& writer) const override;

  int default_beam() const override { return 5; }
  bool has_frame_logits() const override { return false; }
  bool is_autoregressive() const override { return true; }
  bool attends_to_frames() const override { return true; }
  void validate(const SearchOptions& options, Index prompt_tokens) const override;
  std::unique_ptr<Head> build(Parameters& parameters, Index encoder_width, Index classes) const override;
};

struct DecoderBlock {
  /// `config` must outlive the block.
  DecoderBlock(Parameters& parameters, const std::string& block_name, const BlockConfig& config, Index width);

  std::string name;
  LayerNorm attention_norm;
  SelfAttention attention;
  LayerNorm cross_norm;
  Linear cross_query;
  Linear cross_key;
  Linear cross_value;
  Linear cross_output;
  LayerNorm feed_forward_norm;
  FeedForward feed_forward;
};

class AttentionDecoderHead final : public Head {
 public:
  /// Computes one kind of attention in one block, and returns the concatenated heads.
  using Attend = FunctionRef<Sequence(std::size_t block, const Sequence& normalized)>;

  AttentionDecoderHead(Parameters& parameters, AttentionDecoderConfig config, Index width, Index classes);

  Sequence project(Context& /*ctx*/, const Sequence& encoded) const override { return encoded; }
  std::unique_ptr<Search> new_search(const SearchOptions& options, const WordScorer& words) const override;
  double search_bytes(Index frames, int beam) const override;

  /// Teacher forcing: the logits that follow each of the tokens, [batch, tokens, outputs].
  Sequence forward(Context& ctx, const Sequence& encoded,
                   std::span<const std::vector<std::int32_t>> tokens) const;

  /// Runs the blocks and the last norm on embedded tokens.
  Sequence run_blocks(Context& ctx, const Branch& embedded, Attend to_tokens, Attend to_frames) const;
  Sequence logits(Context& ctx, const Sequence& hidden) const {
    return linear_in_f32(ctx, hidden, *embedding_);
  }

  const AttentionDecoderConfig& config() const { return config_; }
  const std::deque<DecoderBlock>& blocks() const { return blocks_; }
  const Tensor& embedding() const { return embedding_->values(); }
  bool is_int8() const { return embedding_->is_int8(); }
  const Tensor& positions() const { return positions_->value; }
  /// The number of logits: the text tokens, the end-of-text token and the special tokens.
  Index outputs() const { return embedding().dim(0); }
  std::int32_t end_of_text() const {
    return static_cast<std::int32_t>(outputs() - config_.special_tokens - 1);
  }

 private:
  AttentionDecoderConfig config_;
  const Weight* embedding_;
  const Parameter* positions_;
  std::deque<DecoderBlock> blocks_;
  LayerNorm norm_;
};

}  // namespace asr
