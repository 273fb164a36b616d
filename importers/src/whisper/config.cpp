// Reads the JSON files that transformers saves. An absent key takes the default that transformers gives it.

#include <algorithm>
#include <numeric>

#include "asr/core/check.h"
#include "asr/data/language_codes.h"
#include "asr/models/layers/conv.h"
#include "asr/models/layers/identity.h"
#include "asr/models/layers/positions.h"
#include "wav2vec2/import.h"
#include "whisper/import.h"

namespace asr::whisper {
namespace {

using hub::JsonValue;

constexpr Range sizes{1, 65536};
constexpr Range rates{0, 0.99};

FrontEndOptions read_features(const JsonValue& extractor, const JsonValue& config) {
  FrontEndOptions features{
      .sample_rate = static_cast<int>(extractor["sampling_rate"].whole({4000, 192000}, 16000)),
      .bands = static_cast<int>(extractor["feature_size"].whole({1, 512}, 80)),
      .type = FeatureType::whisper,
      .padded_seconds = extractor["chunk_length"].number({1, 60}, 30)};
  const Index hop = extractor["hop_length"].whole(sizes, 160);
  features.window_ms =
      1000 * static_cast<double>(extractor["n_fft"].whole(sizes, 400)) / features.sample_rate;
  features.hop_ms = 1000 * static_cast<double>(hop) / features.sample_rate;
  const std::string hint = "give the feature extractor that the model was trained with";
  if (config["num_mel_bins"].whole(sizes, 80) != features.bands)
    extractor["feature_size"].reject("differs from num_mel_bins in config.json", hint);
  if (2 * hop * config["max_source_positions"].whole(sizes, 1500) !=
      std::llround(features.padded_seconds * features.sample_rate))
    extractor["chunk_length"].reject("does not fill max_source_positions in config.json", hint);
  return features;
}

// `side` is "encoder" or "decoder".
TransformerConfig read_block(const JsonValue& config, const std::string& side) {
  TransformerConfig block;
  block.rotary = false;
  block.heads = config[side + "_attention_heads"].whole({1, 1024}, 6);
  block.feed_forward = config[side + "_ffn_dim"].whole(sizes, 1536);
  block.dropout = config["dropout"].number(rates, 0);
  block.attention_dropout = config["attention_dropout"].number(rates, 0);
  block.activation_dropout = config["activation_dropout"].number(rates, 0);
  return block;
}

LayerConfigs read_encoder(const JsonValue& config) {
  LayerConfigs layers;
  for (const Index stride : {1, 2}) {
    const auto convolution = std::make_shared<ConvConfig>();
    convolution->channels = config["d_model"].whole(sizes, 384);
    convolution->kernel = 3;
    convolution->stride = stride;
    convolution->epilogue.activation = kernels::Activation::gelu;
    layers.push_back(convolution);
  }
  const auto positions = std::make_shared<PositionsConfig>();
  positions->frames = config["max_source_positions"].whole({1, 8000}, 1500);
  layers.push_back(positions);
  layers.insert(layers.end(), config["encoder_layers"].whole({0, 256}, 4),
                std::make_shared<TransformerConfig>(read_block(config, "encoder")));
  const auto norm = std::make_shared<IdentityConfig>();
  norm->epilogue.norm = true;
  layers.push_back(norm);
  return layers;
}

// Without a list, the heads of the upper half of the layers are used, as OpenAI's code does. A distilled
// model may have kept the list of its teacher, whose layers it lacks.
std::vector<Index> read_alignment_heads(const JsonValue& listed, Index layers, Index heads) {
  std::vector<Index> chosen;
  bool fits = true;
  for (const JsonValue& entry : listed.items()) {
    const std::vector<Index> pair = entry.wholes({0, 1e6});
    if (pair.size() != 2) listed.reject("must list pairs of a layer and a head");
    fits = fits && pair[0] < layers && pair[1] < heads;
    chosen.push_back((pair[0] * heads) + pair[1]);
  }
  if (chosen.empty() || !fits) {
    chosen.resize((layers - (layers / 2)) * heads);
    std::iota(chosen.begin(), chosen.end(), layers / 2 * heads);
  }
  std::ranges::sort(chosen);
  return chosen;
}

// A fine-tune for one language names it, as "german", "de" or "<|de|>".
std::string read_default_language(const JsonValue& value, const std::vector<std::string>& languages) {
  std::string name = value.text();
  std::erase_if(name, [](char letter) { return letter == '<' || letter == '|' || letter == '>'; });
  std::string code = language_code(name);
  if (!code.empty() && std::ranges::count(languages, code) == 0)
    value.reject(fmt::format("is {}, for which the tokenizer has no token", name), "correct or remove it");
  return code;
}

// Older fine-tunes name their language as the token that is forced at position 1. English there means
// nothing, since the released models' config.json has it too.
std::string read_forced_language(const JsonValue& forced, const Tokenizer& tokenizer) {
  for (const JsonValue& entry : forced.items()) {
    const std::vector<JsonValue> pair = entry.items();
    if (pair.size() != 2 || pair[0].whole({0, 1e6}) != 1 || !pair[1]) continue;
    const Index index = pair[1].whole({0, 1e6}) - tokenizer.control.start - 1;
    if (index > 0 && index < std::ssize(tokenizer.languages)) return tokenizer.languages[index];
  }
  return {};
}

AttentionDecoderConfig read_decoder(const JsonValue& config, const JsonValue& generation,
                                    const Tokenizer& tokenizer) {
  constexpr Index english_vocabulary = 51864;
  const Index text_tokens = std::ssize(tokenizer.text.tokens());
  const Index vocabulary = config["vocab_size"].whole({2, 1e6}, 51865);
  if (vocabulary <= tokenizer.control.no_timestamps || vocabulary <= text_tokens + 1)
    config["vocab_size"].reject("is too small for the tokenizer",
                                "give the tokenizer that the model was trained with");
  // An English model's tokenizer is one token shorter, and would spell nonsense with a multilingual model.
  if (const JsonValue end = config["eos_token_id"]; end.whole({0, 1e6}, text_tokens) != text_tokens)
    end.reject("is not the tokenizer's <|endoftext|>", "give the tokenizer that the model was trained with");

  AttentionDecoderConfig decoder;
  decoder.layers = config["decoder_layers"].whole({1, 256}, 4);
  decoder.block = read_block(config, "decoder");
  decoder.positions = config["max_target_positions"].whole({16, 8192}, 448);
  decoder.special_tokens = vocabulary - text_tokens - 1;
  decoder.control = tokenizer.control;
  decoder.default_language = "en";
  if (generation["is_multilingual"].flag(vocabulary != english_vocabulary)) {
    decoder.languages = tokenizer.languages;
    decoder.default_language = read_default_language(generation["language"], tokenizer.languages);
    if (decoder.default_language.empty()) {
      const JsonValue& forcing = generation.has("forced_decoder_ids") ? generation : config;
      decoder.default_language = read_forced_language(forcing["forced_decoder_ids"], tokenizer);
    }
    decoder.always_translates = generation["task"].text() == "translate";
    // Turbo and the distilled models have a cut-down decoder, which was trained on transcription alone.
    decoder.translates = 2 * decoder.layers > config["encoder_layers"].whole({0, 256}, 4);
  }
  const JsonValue& settings = generation ? generation : config;
  decoder.suppressed = settings["suppress_tokens"].wholes({0, 1e6});
  decoder.suppressed_first = settings["begin_suppress_tokens"].wholes({0, 1e6});
  decoder.alignment_heads =
      read_alignment_heads(generation["alignment_heads"], decoder.layers, decoder.block.heads);
  return decoder;
}

}  // namespace

Architecture read_architecture(hub::Repository& repository, const JsonValue& config,
                               const Tokenizer& tokenizer) {
  const auto refuse_if = [&](bool is_unusual, const std::string& key, std::string_view supported) {
    if (is_unusual)
      config[key].reject(fmt::format("is supported only as {}", supported), "give another model",
                         ErrorKind::unsupported);
  };
  refuse_if(config["activation_function"].text("gelu") != "gelu", "activation_function", "gelu");
  refuse_if(config["scale_embedding"].flag(false), "scale_embedding", "false");
  refuse_if(!config["tie_word_embeddings"].flag(true), "tie_word_embeddings", "true");
  const Architecture architecture{
      .features = read_features(wav2vec2::read_processor_settings(repository), config),
      .layers = read_encoder(config),
      .head = std::make_shared<AttentionDecoderConfig>(
          read_decoder(config, repository.json("generation_config.json"), tokenizer))};
  // Parsing checks the settings against each other, and against the limits.
  return Architecture::parse(architecture.to_toml(), repository.name() + "'s architecture");
}

}  // namespace asr::whisper
