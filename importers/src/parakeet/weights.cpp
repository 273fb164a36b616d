// Maps the tensors of a Parakeet model to asr's parameters.

#include <algorithm>

#include "asr/models/layers/conv.h"
#include "parakeet/import.h"
#include "weight_map.h"

namespace asr::parakeet {
namespace {

// The recordings that NVIDIA trains on are up to 40 s long.
constexpr FineTuningDefaults fine_tuning_defaults{.learning_rate = 2e-5,
                                                  .batch_seconds = 40,
                                                  .frozen_layers = 0,
                                                  .steps = 100,
                                                  .new_head_steps = 3000,
                                                  .utterance_seconds = 30,
                                                  .lora_learning_rate = 1e-3};

class Mapper {
 public:
  Mapper(WeightLinks& weights, const Settings& settings, const TensorNames& names,
         const Architecture& architecture)
      : encoder_(settings.encoder), names_(names), architecture_(architecture), weights_(weights) {}

  void map_encoder() {
    std::size_t layer = 0;
    FrameShape shape = architecture_.input();
    for (;; ++layer) {
      const auto* conv = architecture_.layers[layer]->as<ConvConfig>();
      if (conv == nullptr) break;
      map_convolution(layer, *conv, shape.channels / conv->groups);
      shape = conv->output(shape);
    }
    map_projection(fmt::format("layers.{}", layer), shape);
    for (Index block = 0; block < encoder_.blocks; ++block)
      map_block(fmt::format("layers.{}.", ++layer), fmt::format("encoder.layers.{}.", block));
  }

  void map_ctc(Index classes) { map_pointwise("output", names_.ctc_output, encoder_.width, classes, true); }

  void map_transducer(const TransducerSettings& head, Index classes) {
    const Index gates = 4 * head.hidden;
    weights_.add("predictor.embedding", names_.embedding + ".weight", {classes, head.hidden});
    for (Index layer = 0; layer < head.layers; ++layer) {
      const std::string ours = fmt::format("predictor.{}.", layer);
      const auto theirs = [&](const char* part) {
        return fmt::format("{}.{}_l{}", names_.lstm, part, layer);
      };
      weights_.add_reshaped(ours + "input", theirs("weight_ih"), {gates, head.hidden},
                            {1, gates, head.hidden});
      weights_.add_reshaped(ours + "recurrent", theirs("weight_hh"), {gates, head.hidden},
                            {1, gates, head.hidden});
      weights_.add_sum(ours + "bias", theirs("bias_ih"), theirs("bias_hh"), {1, gates});
    }
    weights_.add("joint.encoder", names_.joint_encoder + ".weight", {head.joint_width, encoder_.width});
    weights_.add("joint.predictor", names_.joint_predictor + ".weight", {head.joint_width, head.hidden});
    weights_.add_sum("joint.bias", names_.joint_encoder + ".bias", names_.joint_predictor + ".bias",
                     {head.joint_width});
    weights_.add_linear("output", names_.joint_output, head.joint_width,
                        classes + std::ssize(head.durations));
  }

 private:
  // PyTorch's weight is [outputs, inputs, time, bands]. Either `inputs` or the kernel's size is 1, so the
  // elements already have asr's order.
  void map_convolution(std::size_t layer, const ConvConfig& conv, Index inputs) {
    // PyTorch's numbering counts the activations, which follow the first convolution and each pointwise one.
    const std::string theirs = fmt::format("{}.{}", names_.subsampling, layer + ((layer + 1) / 2));
    const std::string ours = fmt::format("layers.{}", layer);
    weights_.add_reshaped(ours + ".weight", theirs + ".weight",
                          {conv.channels, inputs, conv.kernel, conv.kernel},
                          {conv.channels, conv.kernel, conv.kernel, inputs});
    weights_.add(ours + ".bias", theirs + ".bias", {conv.channels});
  }

  // PyTorch flattens a frame as [channels, bands], and asr as [bands, channels].
  void map_projection(const std::string& ours, FrameShape input) {
    const Shape shape{encoder_.width, input.width()};
    weights_.add_transposed(ours + ".weight", names_.subsampling_output + ".weight", shape, shape,
                            input.channels);
    weights_.add(ours + ".bias", names_.subsampling_output + ".bias", {encoder_.width});
  }

  void map_block(const std::string& ours, const std::string& theirs) {
    const Index width = encoder_.width;
    const auto linear = [&](const std::string& our_part, const std::string& their_part, Index inputs,
                            Index outputs) {
      weights_.add(ours + our_part + ".weight", theirs + their_part + ".weight", {outputs, inputs});
      if (encoder_.bias) weights_.add(ours + our_part + ".bias", theirs + their_part + ".bias", {outputs});
    };
    linear("first.inner", "feed_forward1.linear1", width, encoder_.feed_forward);
    linear("first.outer", "feed_forward1.linear2", encoder_.feed_forward, width);
    linear("second.inner", "feed_forward2.linear1", width, encoder_.feed_forward);
    linear("second.outer", "feed_forward2.linear2", encoder_.feed_forward, width);
    linear("attention.query", names_.query, width, width);
    linear("attention.key", names_.key, width, width);
    linear("attention.value", names_.value, width, width);
    linear("attention.output", names_.attention_output, width, width);
    const Shape by_head{encoder_.heads, width / encoder_.heads};
    weights_.add(ours + "attention.position.weight", theirs + names_.position + ".weight", {width, width});
    weights_.add(ours + "attention.content_bias", theirs + names_.content_bias, by_head);
    weights_.add(ours + "attention.position_bias", theirs + names_.position_bias, by_head);
    map_convolution_module(ours + "convolution.", theirs);
    weights_.add_norm(ours + "first_norm", theirs + "norm_feed_forward1", width);
    weights_.add_norm(ours + "attention_norm", theirs + "norm_self_att", width);
    weights_.add_norm(ours + "convolution_norm", theirs + "norm_conv", width);
    weights_.add_norm(ours + "second_norm", theirs + "norm_feed_forward2", width);
    weights_.add_norm(ours + "norm", theirs + "norm_out", width);
  }

  void map_convolution_module(const std::string& ours, const std::string& block) {
    const Index width = encoder_.width;
    const bool bias = encoder_.convolution_bias;
    map_pointwise(ours + "inner", block + "conv.pointwise_conv1", width, 2 * width, bias);
    weights_.add_reshaped(ours + "depthwise.weight", block + "conv.depthwise_conv.weight",
                          {width, 1, encoder_.kernel}, {width, encoder_.kernel, 1, 1});
    if (bias) weights_.add(ours + "depthwise.bias", block + "conv.depthwise_conv.bias", {width});
    const std::string norm = block + names_.batch_norm;
    weights_.add_norm(ours + "norm", norm, width);
    weights_.add(ours + "norm.mean", norm + ".running_mean", {width});
    weights_.add(ours + "norm.variance", norm + ".running_var", {width});
    map_pointwise(ours + "outer", block + "conv.pointwise_conv2", width, width, bias);
  }

  // A Conv1d with a kernel of one frame becomes a linear layer.
  void map_pointwise(const std::string& ours, const std::string& theirs, Index inputs, Index outputs,
                     bool bias) {
    weights_.add_reshaped(ours + ".weight", theirs + ".weight", {outputs, inputs, 1}, {outputs, inputs});
    if (bias) weights_.add(ours + ".bias", theirs + ".bias", {outputs});
  }

  const EncoderSettings& encoder_;
  const TensorNames& names_;
  const Architecture& architecture_;
  WeightLinks& weights_;
};

}  // namespace

void link_weights(WeightLinks& weights, const Settings& settings, const TensorNames& names,
                  const ModelDescription& description) {
  Mapper mapper(weights, settings, names, description.architecture);
  mapper.map_encoder();
  if (settings.transducer) {
    mapper.map_transducer(*settings.transducer, description.vocabulary.classes());
  } else {
    mapper.map_ctc(description.vocabulary.classes());
  }
}

StoredModel assemble(Contents contents) {
  const ModelDescription description{.architecture = architecture_of(contents.settings, contents.name),
                                     .text_rules = TextRules::for_symbols(contents.vocabulary.characters()),
                                     .vocabulary = contents.vocabulary,
                                     .fine_tuning = fine_tuning_defaults};
  std::erase_if(contents.tensors,
                [](const auto& entry) { return entry.first.ends_with(".num_batches_tracked"); });
  WeightMap weights(contents.name, std::move(contents.tensors), "model.", contents.config_file);
  link_weights(weights, contents.settings, contents.names, description);
  weights.require_all_used({"encoder.layers.", contents.names.subsampling});
  if (contents.settings.transducer) weights.require_all_used({contents.names.lstm});
  Metadata metadata = description.to_metadata();
  metadata["format"] = contents.format;
  return {{contents.path, std::move(metadata), std::move(weights).finish()}, description};
}

}  // namespace asr::parakeet
