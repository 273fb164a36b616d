// Maps the tensors of a transformers Whisper model to asr's parameters.

#include "asr/core/check.h"
#include "asr/models/layers/conv.h"
#include "asr/models/layers/positions.h"
#include "weight_map.h"
#include "whisper/import.h"

namespace asr::whisper {
namespace {

// The keys have no bias, which would not change the softmax.
void map_attention(WeightLinks& weights, const std::string& ours, const std::string& theirs, Index width) {
  weights.add_norm(ours + "_norm", theirs + "_layer_norm", width);
  weights.add_linear(ours + ".query", theirs + ".q_proj", width, width);
  weights.add(ours + ".key.weight", theirs + ".k_proj.weight", {width, width});
  weights.add_linear(ours + ".value", theirs + ".v_proj", width, width);
  weights.add_linear(ours + ".output", theirs + ".out_proj", width, width);
}

void map_block(WeightLinks& weights, const std::string& ours, const std::string& theirs,
               const BlockConfig& block, Index width) {
  map_attention(weights, ours + ".attention", theirs + ".self_attn", width);
  weights.add_zeros(ours + ".attention.key.bias", {width});
  weights.add_norm(ours + ".feed_forward_norm", theirs + ".final_layer_norm", width);
  weights.add_linear(ours + ".feed_forward.inner", theirs + ".fc1", width, block.feed_forward);
  weights.add_linear(ours + ".feed_forward.outer", theirs + ".fc2", block.feed_forward, width);
}

// The layers are two convolutions, the positions, the blocks and a norm.
void map_encoder(WeightLinks& weights, const Architecture& architecture, Index width) {
  constexpr std::size_t first_block = 3;
  const LayerConfigs& layers = architecture.layers;
  for (const int i : {0, 1}) {
    weights.add_conv1d_weight(fmt::format("layers.{}.weight", i), fmt::format("encoder.conv{}.weight", i + 1),
                              width, i == 0 ? architecture.features.bands : width, 3);
    weights.add(fmt::format("layers.{}.bias", i), fmt::format("encoder.conv{}.bias", i + 1), {width});
  }
  weights.add("layers.2.table", "encoder.embed_positions.weight",
              {layers[2]->as<PositionsConfig>()->frames, width});
  for (std::size_t i = first_block; i + 1 < layers.size(); ++i) {
    map_block(weights, fmt::format("layers.{}", i), fmt::format("encoder.layers.{}", i - first_block),
              *layers[i]->as<BlockConfig>(), width);
  }
  weights.add_norm(fmt::format("layers.{}.norm", layers.size() - 1), "encoder.layer_norm", width);
}

// The embedding is also the output layer. A file may hold it under either name, or under both.
void map_embedding(WeightMap& weights, const Shape& shape) {
  const std::string input = "decoder.embed_tokens.weight";
  const std::string output = "proj_out.weight";
  const StoredTensor* const as_input = weights.find(input);
  const StoredTensor* const as_output = weights.find(output);
  weights.add("decoder.embedding", as_input == nullptr && as_output != nullptr ? output : input, shape);
  if (as_input == nullptr || as_output == nullptr) return;
  const auto bytes_in = [](const StoredTensor& tensor) {
    return std::string_view(tensor.data.get(), tensor.bytes);
  };
  require(bytes_in(*as_input) == bytes_in(*as_output), ErrorKind::unsupported,
          "{}: {} differs from the embedding, and only a tied output layer is supported; give another model",
          as_output->file_name, output);
}

void map_decoder(WeightLinks& weights, const AttentionDecoderConfig& decoder, Index width) {
  weights.add("decoder.positions", "decoder.embed_positions.weight", {decoder.positions, width});
  for (Index i = 0; i < decoder.layers; ++i) {
    const std::string ours = fmt::format("decoder.{}", i);
    const std::string theirs = fmt::format("decoder.layers.{}", i);
    map_block(weights, ours, theirs, decoder.block, width);
    map_attention(weights, ours + ".cross", theirs + ".encoder_attn", width);
  }
  weights.add_norm("decoder.norm", "decoder.layer_norm", width);
}

}  // namespace

void link_layers(WeightLinks& weights, const Architecture& architecture) {
  const Index width = architecture.layers[0]->as<ConvConfig>()->channels;
  map_encoder(weights, architecture, width);
  map_decoder(weights, dynamic_cast<const AttentionDecoderConfig&>(*architecture.head), width);
}

StoredModel import_model(hub::Repository& repository, const hub::JsonValue& config,
                         const ImportOptions& /*options*/) {
  require(repository.language().empty(), for_setting("language"),
          "{}: takes its language as an option, not in its name; remove :{}", repository.name(),
          repository.language());
  const Tokenizer tokenizer = read_tokenizer(repository);
  const Vocabulary vocabulary(tokenizer.text);
  const Architecture architecture = read_architecture(repository, config, tokenizer);
  // The vocabulary has every language's letters, so they say nothing about the casing rules.
  const TextRules rules{TextRules::Case::keep, TextRules::for_symbols(vocabulary.characters()).punctuation};
  const double window = architecture.features.padded_seconds;
  // The convolutions and the fixed positions are not trained.
  const FineTuningDefaults fine_tuning{.learning_rate = 1e-5,
                                       .batch_seconds = 4 * window,
                                       .frozen_layers = 3,
                                       .steps = 70,
                                       .new_head_steps = 100,
                                       .utterance_seconds = window,
                                       .lora_learning_rate = 2e-3};
  const ModelDescription description{architecture, rules, vocabulary, window, fine_tuning};

  // The weights come last, so that a fault in a small file is reported before they are downloaded.
  WeightMap weights(repository.name(), repository.weights(), "model.");
  link_layers(weights, architecture);
  map_embedding(weights, {vocabulary.classes() +
                              dynamic_cast<const AttentionDecoderConfig&>(*architecture.head).special_tokens,
                          architecture.layers[0]->as<ConvConfig>()->channels});
  weights.require_all_used({"encoder.", "decoder."});
  Metadata metadata = description.to_metadata();
  metadata["format"] = "Whisper, from transformers";
  StoredModel model({repository.folder(), std::move(metadata), std::move(weights).finish()}, description);
  model.notes = repository.notes();
  return model;
}

}  // namespace asr::whisper
