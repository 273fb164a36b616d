// Reads the JSON files that transformers saves. An absent key takes the default that transformers gives it.

#include <bit>

#include "asr/core/check.h"
#include "parakeet/import.h"
#include "wav2vec2/import.h"

namespace asr::parakeet {
namespace {

using hub::JsonValue;
using kernels::Activation;

constexpr Range sizes{1, 65536};
constexpr Range rates{0, 0.99};

[[noreturn]] void refuse(const JsonValue& value, std::string_view problem) {
  value.reject(problem, "give another model", ErrorKind::unsupported);
}

Activation read_activation(const JsonValue& value, const std::string& otherwise) {
  const std::string name = value.text(otherwise);
  if (name == "silu" || name == "swish") return Activation::silu;
  if (name == "gelu") return Activation::gelu;
  if (name != "relu") refuse(value, fmt::format("is {}, and only gelu, relu and silu are supported", name));
  return Activation::relu;
}

Index read_kernel(const JsonValue& value, Index otherwise) {
  const Index kernel = value.whole({1, 1023}, otherwise);
  if (kernel % 2 == 0) refuse(value, fmt::format("is {}, and only odd sizes are supported", kernel));
  return kernel;
}

// For a setting that asr supports only at one value, which is also its default.
void require_value(const JsonValue& value, Index supported) {
  const Index given = value.whole({0, 1e9}, supported);
  if (given != supported)
    refuse(value, fmt::format("is {}, and only {} is supported for this model", given, supported));
}

FeatureSettings read_features(const JsonValue& extractor, const JsonValue& encoder) {
  const FeatureSettings features{
      .sample_rate = static_cast<int>(extractor["sampling_rate"].whole({4000, 192000}, 16000)),
      .bands = static_cast<int>(extractor["feature_size"].whole({1, 512}, 80)),
      .window = extractor["win_length"].whole({4, 65536}, 400),
      .hop = extractor["hop_length"].whole(sizes, 160),
      // A null turns pre-emphasis off.
      .preemphasis = extractor["preemphasis"].number({0, 1}, extractor.has("preemphasis") ? 0 : 0.97)};
  const auto fft_size = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(features.window)));
  if (extractor["n_fft"].whole(sizes, 512) != fft_size)
    refuse(extractor["n_fft"],
           fmt::format("must be {}, which is win_length rounded up to a power of two", fft_size));
  if (encoder["num_mel_bins"].whole(sizes, 80) != features.bands) {
    extractor["feature_size"].reject("differs from num_mel_bins in config.json",
                                     "give the feature extractor that the model was trained with");
  }
  return features;
}

EncoderSettings read_encoder(const JsonValue& config) {
  if (const std::string type = config["model_type"].text("parakeet_encoder"); type != "parakeet_encoder")
    refuse(config["model_type"],
           fmt::format("of the encoder is {}, and only parakeet_encoder is supported", type));
  const auto factor = static_cast<std::size_t>(config["subsampling_factor"].whole({2, 1024}, 8));
  if (!std::has_single_bit(factor)) refuse(config["subsampling_factor"], "must be a power of two");
  const EncoderSettings encoder{
      .subsampling_stages = std::countr_zero(factor),
      .subsampling_channels = config["subsampling_conv_channels"].whole(sizes, 256),
      .subsampling_kernel = read_kernel(config["subsampling_conv_kernel_size"], 3),
      .subsampling_stride = config["subsampling_conv_stride"].whole({1, 64}, 2),
      .subsampling_activation = read_activation(config["subsampler_hidden_act"], "relu"),
      .width = config["hidden_size"].whole(sizes, 1024),
      .scales_input = config["scale_input"].flag(true),
      .blocks = config["num_hidden_layers"].whole({0, 512}, 24),
      .heads = config["num_attention_heads"].whole({1, 1024}, 8),
      .feed_forward = config["intermediate_size"].whole(sizes, 4096),
      .kernel = read_kernel(config["conv_kernel_size"], 9),
      .activation = read_activation(config["hidden_act"], "silu"),
      .bias = config["attention_bias"].flag(true),
      .convolution_bias = config["convolution_bias"].flag(true),
      .input_dropout = config["dropout"].number(rates, 0.1),
      .attention_dropout = config["attention_dropout"].number(rates, 0.1),
      .activation_dropout = config["activation_dropout"].number(rates, 0.1)};
  if (encoder.width % encoder.heads != 0)
    config["num_attention_heads"].reject(fmt::format("must divide hidden_size, {}", encoder.width));
  require_value(config["num_key_value_heads"], encoder.heads);
  require_value(config["head_dim"], encoder.width / encoder.heads);
  return encoder;
}

TransducerSettings read_transducer(const JsonValue& config, bool has_durations) {
  const std::string activation = config["hidden_act"].text("relu");
  if (activation != "relu" && activation != "tanh")
    refuse(config["hidden_act"],
           fmt::format("is {}, and only relu and tanh are supported in the joint network", activation));
  const Index hidden = config["decoder_hidden_size"].whole(sizes, 640);
  TransducerSettings head{.hidden = hidden,
                          .layers = config["num_decoder_layers"].whole({1, 64}, 2),
                          .joint_width = hidden,
                          .activation = activation == "relu" ? Activation::relu : Activation::tanh};
  if (has_durations) head.durations = config["durations"].wholes({0, 64}, {0, 1, 2, 3, 4});
  if (has_durations && head.durations.empty()) config["durations"].reject("must list at least one duration");
  return head;
}

}  // namespace

StoredModel import_model(hub::Repository& repository, const JsonValue& config,
                         const ImportOptions& /*options*/) {
  require(repository.language().empty(), "{}: cannot be given a language; remove :{}", repository.name(),
          repository.language());
  const std::string type = config["model_type"].text();
  const bool is_ctc = type == "parakeet_ctc";
  const JsonValue encoder = config["encoder_config"];
  Settings settings{read_features(wav2vec2::read_processor_settings(repository), encoder),
                    read_encoder(encoder)};
  if (!is_ctc) settings.transducer = read_transducer(config, type == "parakeet_tdt");

  const Index usual_classes = is_ctc ? 1025 : 8193;
  const Index pieces = config["vocab_size"].whole({2, 1e6}, usual_classes) - 1;
  if (const JsonValue blank = config[is_ctc ? "pad_token_id" : "blank_token_id"];
      blank.whole({0, 1e6}, usual_classes - 1) != pieces)
    refuse(blank, fmt::format("must be {}, since the blank must be the last class", pieces));
  const JsonValue tokenizer = repository.json("tokenizer.json");
  require(
      static_cast<bool>(tokenizer), ErrorKind::not_found,
      "{}: has no tokenizer.json to name its classes; copy it there, or if HF_HUB_OFFLINE is set, unset that",
      repository.name());

  // The weights come last, so that a fault in a small file is reported before they are downloaded.
  StoredModel model =
      assemble({.name = repository.name(),
                .path = repository.folder(),
                .format = "Parakeet, from transformers",
                .settings = settings,
                .vocabulary = read_tokenizer(tokenizer, pieces, repository.name() + "'s tokenizer.json"),
                .tensors = repository.weights()});
  model.notes = repository.notes();
  return model;
}

}  // namespace asr::parakeet
