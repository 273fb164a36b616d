// Translates a Parakeet model's settings into asr's layers.

#include <cmath>

#include "asr/models/heads/transducer.h"
#include "asr/models/layers/conformer.h"
#include "asr/models/layers/conv.h"
#include "asr/models/layers/linear.h"
#include "asr/models/layers/lstm.h"
#include "parakeet/import.h"

namespace asr::parakeet {
namespace {

FrontEndOptions front_end_of(const FeatureSettings& features) {
  const auto milliseconds = [&](Index samples) {
    return 1000 * static_cast<double>(samples) / features.sample_rate;
  };
  return {.sample_rate = features.sample_rate,
          .bands = features.bands,
          .window_ms = milliseconds(features.window),
          .hop_ms = milliseconds(features.hop),
          .low_hz = 0,
          .floor = 0x1p-24,
          .normalization = Normalization::per_feature,
          .preemphasis = features.preemphasis,
          .centered = true,
          .window_shape = WindowShape::symmetric_hann,
          .mel_scale = MelScale::slaney};
}

// The first stage is a plain convolution. Each later one is a depthwise convolution and then a pointwise one.
void add_subsampling(LayerConfigs& layers, const EncoderSettings& encoder) {
  ConvConfig pointwise(2);
  pointwise.channels = encoder.subsampling_channels;
  pointwise.epilogue.activation = encoder.subsampling_activation;
  ConvConfig first = pointwise;
  first.kernel = first.band_kernel = encoder.subsampling_kernel;
  first.stride = first.band_stride = encoder.subsampling_stride;
  ConvConfig depthwise = first;
  depthwise.groups = depthwise.channels;
  depthwise.epilogue = {};

  layers.push_back(std::make_shared<ConvConfig>(first));
  for (Index stage = 1; stage < encoder.subsampling_stages; ++stage) {
    layers.push_back(std::make_shared<ConvConfig>(depthwise));
    layers.push_back(std::make_shared<ConvConfig>(pointwise));
  }
  const auto projection = std::make_shared<LinearConfig>();
  projection->outputs = encoder.width;
  projection->scale = encoder.scales_input ? std::sqrt(static_cast<double>(encoder.width)) : 1;
  projection->epilogue.dropout = encoder.input_dropout;
  layers.push_back(projection);
}

void add_blocks(LayerConfigs& layers, const EncoderSettings& encoder) {
  const auto block = std::make_shared<ConformerConfig>();
  block->heads = encoder.heads;
  block->feed_forward = encoder.feed_forward;
  block->rotary = false;
  block->relative_positions = true;
  block->bias = encoder.bias;
  block->kernel = encoder.kernel;
  block->convolution_bias = encoder.convolution_bias;
  block->convolution_norm = ConformerConfig::Norm::frozen_batch;
  block->activation = encoder.activation;
  block->dropout = encoder.dropout;
  block->attention_dropout = encoder.attention_dropout;
  block->activation_dropout = encoder.activation_dropout;
  layers.insert(layers.end(), encoder.blocks, block);
}

std::shared_ptr<const HeadConfig> head_of(const TransducerSettings& settings) {
  const auto lstm = std::make_shared<LstmConfig>();
  lstm->hidden = settings.hidden;
  const auto head = std::make_shared<TransducerConfig>();
  head->embedding = settings.hidden;
  head->predictor.assign(settings.layers, lstm);
  head->joint_width = settings.joint_width;
  head->activation = settings.activation;
  head->durations = settings.durations;
  return head;
}

}  // namespace

Architecture architecture_of(const Settings& settings, const std::string& model_name) {
  Architecture architecture{.features = front_end_of(settings.features)};
  add_subsampling(architecture.layers, settings.encoder);
  add_blocks(architecture.layers, settings.encoder);
  if (settings.transducer) architecture.head = head_of(*settings.transducer);
  // Writing and parsing the architecture applies the checks and limits that every architecture must meet.
  return Architecture::parse(architecture.to_toml(), model_name + "'s layers");
}

}  // namespace asr::parakeet
