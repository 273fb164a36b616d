#pragma once

// Functions that build a test Case for each kernel, at any size.

#include <optional>

#include "asr/layers/convolution.h"
#include "asr/layers/lstm.h"
#include "asr/losses/ctc.h"
#include "asr/losses/transducer.h"
#include "asr/selftest/case.h"

namespace asr::selftest {

Case relu(const Frames& lengths, Index width);
Case clipped_relu(const Frames& lengths, Index width);
Case tanh(const Frames& lengths, Index width);
Case sigmoid(const Frames& lengths, Index width);
Case gelu(const Frames& lengths, Index width);
Case silu(const Frames& lengths, Index width);
Case glu(const Frames& lengths, Index width);
Case rotary(const Frames& lengths, Index width);
Case mask(const Frames& lengths, Index width);
Case add(const Frames& lengths, Index width);
Case dropout(const Frames& lengths, Index width);
Case tanh_dropout_add(const Frames& lengths, Index width);
Case layer_norm(const Frames& lengths, Index width);
Case log_softmax(const Frames& lengths, Index width);
Case embed(const Frames& lengths, Index width);
Case stack_frames(const Frames& lengths, Index width);

Case group_norm(const Frames& lengths, Index width, Index groups);
/// A linear layer, and then a frozen batch norm with its activation. One channel has almost no variance.
Case frozen_batch_norm(const Frames& lengths, Index width);
Case weight_norm(const Shape& shape);

struct AttentionSize {
  Frames lengths;
  Index heads;
  Index head_size;
  bool dropout = false;
  float spread = 2;  ///< The queries are uniform within +- this.
  float key_offset = 0;
  Frames key_lengths;  ///< Empty to use the queries' lengths.
  bool causal = false;
  Index query_offset = 0;
  std::optional<float> scale;
  bool relative = false;  ///< Adds Transformer-XL's relative positions.
};
Case attention(const AttentionSize& size);

Case linear(const Frames& lengths, Index inputs, Index outputs);
/// A frozen linear layer with a low-rank adapter.
Case lora(const Frames& lengths, Index inputs, Index outputs, Index rank);

struct ConvolutionSize {
  Frames lengths;
  Index bands = 1;
  Index channels;
  Index outputs;
  ConvolutionOptions options;
};
Case convolution(const ConvolutionSize& size);

/// A test case of two linear layers and a layer norm, with every step that can be fused into them.
Case feed_forward(const Frames& lengths, Index width);
/// A test case of the Conformer's convolution module, up to its last linear layer.
Case gated_convolution(const Frames& lengths, Index width, Index taps);
/// A first convolution of one input channel, followed by a second convolution and a layer norm.
Case first_convolutions(const ConvolutionSize& first, const ConvolutionOptions& then,
                        bool frozen_group_norm = false);
/// Self-attention with its Q, K and V projections. With RoPE (`has_rotary`) it has four heads.
Case self_attention(const AttentionSize& size, bool has_rotary, bool has_biases = true);

/// Steps through `positions` tokens with a KV cache, while the rows exchange their histories.
Case cached_self_attention(Index rows, Index positions, Index heads, Index head_size);
Case cached_cross_attention(const Frames& lengths, Index heads, Index head_size);
Case choose_tokens(Index rows, Index classes, float temperature);
Case cross_entropy(const Frames& lengths, Index classes);

struct LstmSize {
  Frames lengths;
  Index inputs;
  LstmOptions options;
  bool carried = false;
  /// Checks only the last utterance, for sizes at which the reference is slow.
  bool check_last_only = false;
};
Case lstm(const LstmSize& size);

struct CtcSize {
  Frames lengths;
  std::vector<Labels> labels;
  Index classes;
  float spread = 2;  ///< The logits are uniform within +- this.
  std::optional<Index> blank;
};
/// `count` random labels for each utterance, all below `classes - 1`.
std::vector<Labels> random_labels(Index batch, Index count, Index classes);
Case ctc(const CtcSize& size);

using TransducerSize = CtcSize;
struct JointSize {
  Index width;
  Joint::Activation activation = Joint::Activation::tanh;
  Index band = 0;  ///< The width of the pruning band; 0 for the exact loss.
};
Case plain_transducer(const TransducerSize& size);
Case cheap_transducer(const TransducerSize& size);
/// A case for `asr::joint_sum`, whose inputs are `size.classes` wide.
Case joint_sum(const TransducerSize& size);
/// The fused or pruned RNN-T loss. A pruning band runs in a straight line from the first node to the last.
Case joint_transducer(const TransducerSize& size, const JointSize& joint);
/// One step of pruned RNN-T training: the trivial joiner's layers and simple loss, then the pruned loss in
/// the chosen band. The reference is right only if the band covers the whole lattice.
Case pruned_transducer_step(const TransducerSize& size, const JointSize& joint);

/// What makes a transducer's case a TDT's. Its logits are those of `size.classes` tokens, then the
/// durations'.
struct TdtSize {
  std::vector<Index> durations{0, 1, 2, 3, 4};
  float sigma = 0;
};
Case plain_tdt(const TransducerSize& size, const TdtSize& tdt);
Case joint_tdt(const TransducerSize& size, const JointSize& joint, const TdtSize& tdt);

Case norm(Index count);
Case adamw(Index count);
Case sgd(Index count);

/// The default log-mel features, of 16 kHz noise.
Case log_mel(Index samples);

}  // namespace asr::selftest
