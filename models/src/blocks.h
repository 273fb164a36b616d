#pragma once

// The layers that are made of several residual branches.

#include <optional>
#include <string>

#include "asr/layers/fused.h"
#include "asr/models/architecture.h"

namespace asr {

/// Two linear layers, with the layer's activation and `activation_dropout` between.
class FeedForward {
 public:
  FeedForward(Parameters& parameters, const std::string& name, const LayerSpec& spec, Index width);

  Branch operator()(Context& ctx, const Sequence& x) const;

 private:
  std::string name_;
  LayerSpec spec_;
  Linear inner_;
  Linear outer_;
};

/// Attention, then a feed-forward network, then any adapter as in MMS.
class TransformerBlock {
 public:
  TransformerBlock(Parameters& parameters, const std::string& name, const LayerSpec& spec, Index width);

  Sequence operator()(Context& ctx, const Sequence& input) const;

 private:
  struct Adapter {
    LayerNorm norm;
    FeedForward network;
  };

  Sequence pre_norm_branches(Context& ctx, const Sequence& input) const;
  Sequence post_norm_branches(Context& ctx, const Sequence& input) const;

  std::string name_;
  LayerSpec spec_;
  LayerNorm attention_norm_;
  SelfAttention attention_;
  LayerNorm feed_forward_norm_;
  FeedForward feed_forward_;
  std::optional<Adapter> adapter_;
};

/// The Conformer's convolution. It has a layer norm where the paper has a batch norm, so that an utterance
/// trains the same in any batch and on any number of towers.
class GatedConvolution {
 public:
  GatedConvolution(Parameters& parameters, const std::string& name, const LayerSpec& spec, Index width);

  Branch operator()(Context& ctx, const Sequence& x) const;

 private:
  std::string name_;
  LayerSpec spec_;
  Linear inner_;
  Convolution depthwise_;
  LayerNorm norm_;
  Linear outer_;
};

/// Half a feed-forward step, attention, a convolution, another half step, and a norm.
class ConformerBlock {
 public:
  ConformerBlock(Parameters& parameters, const std::string& name, const LayerSpec& spec, Index width);

  Sequence operator()(Context& ctx, const Sequence& input) const;

 private:
  std::string name_;
  LayerSpec spec_;
  LayerNorm first_norm_;
  FeedForward first_;
  LayerNorm attention_norm_;
  SelfAttention attention_;
  LayerNorm convolution_norm_;
  GatedConvolution convolution_;
  LayerNorm second_norm_;
  FeedForward second_;
  LayerNorm norm_;
};

}  // namespace asr
