#pragma once

// A case for each kernel, at any size.

#include <optional>

#include "asr/layers/convolution.h"
#include "asr/layers/lstm.h"
#include "asr/losses/ctc.h"
#include "asr/losses/transducer.h"
#include "asr/selftest/case.h"

namespace asr::cases {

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
Case weight_norm(const Shape& shape);

struct AttentionSize {
  Frames lengths;
  Index heads;
  Index head_size;
  bool dropout = false;
  float spread = 2;  ///< Of the queries.
  float key_offset = 0;
  Frames key_lengths;  ///< Empty for the queries' own.
  bool causal = false;
  Index query_offset = 0;
  std::optional<float> scale;
  Index relative_span = 0;  ///< A third of it lies before the query.
};
Case attention(const AttentionSize& size);

Case linear(const Frames& lengths, Index inputs, Index outputs);

struct ConvolutionSize {
  Frames lengths;
  Index bands = 1;
  Index channels;
  Index outputs;
  ConvolutionOptions options;
};
Case convolution(const ConvolutionSize& size);

/// Two linear layers and a layer norm, with every step that can be fused into them.
Case feed_forward(const Frames& lengths, Index width);
/// The Conformer's convolution module, up to its last linear layer.
Case gated_convolution(const Frames& lengths, Index width, Index taps);
/// A first layer of one channel, and a convolution and a layer norm after it.
Case first_convolutions(const ConvolutionSize& first, const ConvolutionOptions& then,
                        bool frozen_group_norm = false);
/// From the layer's input. With rotary positions it has four heads.
Case self_attention(const AttentionSize& size, bool has_rotary);

struct LstmSize {
  Frames lengths;
  Index inputs;
  LstmOptions options;
  bool carried = false;
  bool check_last_only = false;  ///< For sizes at which the reference is slow.
};
Case lstm(const LstmSize& size);

struct CtcSize {
  Frames lengths;
  std::vector<Labels> labels;
  Index classes;
  float spread = 2;  ///< Logits are within +- this.
  std::optional<Index> blank;
};
/// `count` labels for each utterance, below `classes - 1`.
std::vector<Labels> random_labels(Index batch, Index count, Index classes);
Case ctc(const CtcSize& size);

using TransducerSize = CtcSize;
struct JointSize {
  Index width;
  Joint::Activation activation = Joint::Activation::tanh;
  Index band = 0;  ///< 0 for the exact loss.
};
Case plain_transducer(const TransducerSize& size);
Case cheap_transducer(const TransducerSize& size);
/// Its width is `size.classes`.
Case joint_sum(const TransducerSize& size);
/// A band runs straight from the first node to the last.
Case joint_transducer(const TransducerSize& size, const JointSize& joint);
/// All that pruned training runs: the cheap joint's layers and loss, and the pruned loss in the band that it
/// picks. The reference is right only for a band that covers the lattice.
Case pruned_transducer_step(const TransducerSize& size, const JointSize& joint);

Case norm(Index count);
Case adamw(Index count);
Case sgd(Index count);

/// The default front end, on 16 kHz noise.
Case log_mel(Index samples);

}  // namespace asr::cases
