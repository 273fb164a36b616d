// Translates a wav2vec2 or HuBERT config.json into asr's layers. An absent key takes the base model's value.

#include "asr/core/check.h"
#include "asr/models/layers/conv.h"
#include "asr/models/layers/linear.h"
#include "asr/models/layers/mask.h"
#include "asr/models/layers/transformer.h"
#include "wav2vec2/import.h"

namespace asr::wav2vec2 {
namespace {

using hub::JsonValue;

constexpr Range sizes{1, 65536};
constexpr Range rates{0, 0.99};

kernels::Activation activation_of(const JsonValue& value) {
  const std::string name = value.text("gelu");
  if (name == "gelu" || name == "gelu_python") return kernels::Activation::gelu;
  if (name == "silu" || name == "swish") return kernels::Activation::silu;
  if (name != "relu")
    value.reject(fmt::format("is {}, and only gelu, relu and silu are supported", name), {},
                 ErrorKind::unsupported);
  return kernels::Activation::relu;
}

Index divisor_of(Index width, const JsonValue& value, Index otherwise) {
  const Index count = value.whole({1, 1024}, otherwise);
  if (width % count != 0) value.reject(fmt::format("must divide hidden_size, {}", width));
  return count;
}

FrontEndOptions read_front_end(hub::Repository& repository) {
  const JsonValue settings = read_processor_settings(repository);
  return {
      .sample_rate = static_cast<int>(settings["sampling_rate"].whole({4000, 192000}, 16000)),
      .normalization = settings["do_normalize"].flag(true) ? Normalization::utterance : Normalization::none,
      .type = FeatureType::waveform};
}

template <class Config>
void add(Layout& layout, const Config& layer, std::string op_name, std::string norm_name = {}) {
  layout.architecture.layers.push_back(std::make_shared<Config>(layer));
  layout.op_names.push_back(std::move(op_name));
  layout.norm_names.push_back(std::move(norm_name));
}

void add_feature_encoder(Layout& layout, const JsonValue& config) {
  const std::vector<Index> channels = config["conv_dim"].wholes(sizes, std::vector<Index>(7, 512));
  const std::vector<Index> kernels = config["conv_kernel"].wholes({1, 1024}, {10, 3, 3, 3, 3, 2, 2});
  const std::vector<Index> strides = config["conv_stride"].wholes({1, 64}, {5, 2, 2, 2, 2, 2, 2});
  if (channels.empty() || kernels.size() != channels.size() || strides.size() != channels.size())
    config["conv_dim"].reject("must be as long as conv_kernel and conv_stride");
  const std::string norm = config["feat_extract_norm"].text("group");
  if (norm != "group" && norm != "layer") config["feat_extract_norm"].reject("must be group or layer");
  for (std::size_t i = 0; i < channels.size(); ++i) {
    const bool over_time = norm == "group" && i == 0;
    ConvConfig conv;
    conv.channels = channels[i];
    conv.kernel = kernels[i];
    conv.stride = strides[i];
    conv.padding = ConvConfig::Padding::none;
    conv.bias = config["conv_bias"].flag(false);
    conv.epilogue = {.norm = over_time || norm == "layer",
                     .norm_groups = over_time ? channels[i] : 0,
                     .activation = activation_of(config["feat_extract_activation"])};
    add(layout, conv, fmt::format("feature_extractor.conv_layers.{}.conv", i),
        fmt::format("feature_extractor.conv_layers.{}.layer_norm", i));
  }
}

void add_context_network(Layout& layout, const JsonValue& config) {
  const Index width = config["hidden_size"].whole(sizes, 768);
  const double epsilon = config["layer_norm_eps"].number({1e-12, 1}, 1e-5);
  const double dropout = config["hidden_dropout"].number(rates, 0.1);
  const bool pre_norm = config["do_stable_layer_norm"].flag(false);
  const auto add_identity = [&](bool norm, double rate, const char* name) {
    IdentityConfig identity;
    identity.epilogue = {.norm = norm, .norm_epsilon = epsilon, .dropout = rate};
    add(layout, identity, {}, name);
  };
  add_identity(!is_hubert(config) || config["feat_proj_layer_norm"].flag(true), 0,
               "feature_projection.layer_norm");
  LinearConfig projection;
  projection.outputs = width;
  projection.epilogue.dropout = config["feat_proj_dropout"].number(rates, 0);
  add(layout, projection, "feature_projection.projection");
  add(layout, MaskConfig(), "masked_spec_embed");

  ConvConfig positions;
  positions.channels = width;
  positions.kernel = config["num_conv_pos_embeddings"].whole({1, 1024}, 128);
  positions.groups = divisor_of(width, config["num_conv_pos_embedding_groups"], 16);
  positions.padding = ConvConfig::Padding::same_lower;
  positions.weight_norm = true;
  positions.epilogue = {.activation = activation_of(config["feat_extract_activation"]), .residual = true};
  add(layout, positions, "encoder.pos_conv_embed.conv");
  add_identity(!pre_norm, dropout, "encoder.layer_norm");

  TransformerConfig block;
  block.heads = divisor_of(width, config["num_attention_heads"], 12);
  block.feed_forward = config["intermediate_size"].whole(sizes, 3072);
  block.rotary = false;
  block.pre_norm = pre_norm;
  block.adapter = pre_norm ? config["adapter_attn_dim"].whole(sizes, 0) : 0;
  block.attention_dropout = config["attention_dropout"].number(rates, 0.1);
  block.activation_dropout = config["activation_dropout"].number(rates, 0.1);
  block.norm_epsilon = epsilon;
  block.activation = activation_of(config["hidden_act"]);
  block.dropout = dropout;
  for (Index i = 0; i < config["num_hidden_layers"].whole({0, 512}, 12); ++i)
    add(layout, block, fmt::format("encoder.layers.{}", i));
  add_identity(pre_norm, config["final_dropout"].number(rates, 0.1), "encoder.layer_norm");
}

}  // namespace

// Newer versions of transformers keep these settings in processor_config.json, and prefer that file to
// preprocessor_config.json.
JsonValue read_processor_settings(hub::Repository& repository) {
  using hub::Absence;
  const bool has_older = std::ranges::count(repository.list_local(""), "preprocessor_config.json") > 0;
  const JsonValue processor =
      repository.json("processor_config.json", has_older ? Absence::presumed : Absence::reported);
  JsonValue settings = processor[processor["feature_extractor"] ? "feature_extractor" : "audio_processor"];
  if (!settings) settings = repository.json("preprocessor_config.json");
  require(static_cast<bool>(settings), ErrorKind::not_found,
          "{}: has no preprocessor_config.json to give its sample rate; copy it there, or if HF_HUB_OFFLINE "
          "is set, unset that",
          repository.name());
  return settings;
}

Layout read_layout(hub::Repository& repository, const JsonValue& config) {
  if (config["add_adapter"].flag(false)) {
    config["add_adapter"].reject("asks for convolutions after the encoder, which are not supported",
                                 "give a model without them", ErrorKind::unsupported);
  }
  if (is_hubert(config) && config["conv_pos_batch_norm"].flag(false)) {
    config["conv_pos_batch_norm"].reject(
        "asks for a batch norm before the positional convolution, which is not supported",
        "give a model without it", ErrorKind::unsupported);
  }
  Layout layout;
  add_feature_encoder(layout, config);
  // As in the wav2vec2 paper, the convolutional feature encoder is frozen. A new output layer predicts only
  // blanks for its first hundreds of steps. The pretraining data are audiobooks, in long utterances.
  layout.fine_tuning = {.learning_rate = 1e-4,
                        .batch_seconds = 20,
                        .frozen_layers = std::ssize(layout.architecture.layers),
                        .steps = 200,
                        .new_head_steps = 3000,
                        .utterance_seconds = 20};
  add_context_network(layout, config);
  layout.architecture.features = read_front_end(repository);
  // Writing and parsing the architecture applies the size limits that every architecture must meet.
  layout.architecture = Architecture::parse(layout.architecture.to_toml(), repository.name() + "'s layers");
  return layout;
}

}  // namespace asr::wav2vec2
