// Translates model_config.yaml. Each of its sections holds the arguments of one NeMo module, and an absent
// key takes the default that NeMo gives it.

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <set>

#include "nemo/import.h"

namespace asr::nemo {
namespace {

constexpr Range sizes{1, 65536};
constexpr Range rates{0, 0.99};

[[noreturn]] void refuse(const YamlValue& value, std::string_view problem) {
  value.reject(problem, "give an offline FastConformer model, such as nvidia/parakeet-tdt-0.6b-v3",
               ErrorKind::unsupported);
}

// Both the default and the supported values are written as `YamlValue::spelling` writes them.
void require_one_of(const YamlValue& value, std::string_view nemo_default,
                    std::initializer_list<std::string_view> supported) {
  const std::string given = value.is_given() ? value.spelling() : std::string(nemo_default);
  if (std::ranges::count(supported, given) == 0)
    refuse(value, fmt::format("is {}, and only {} is supported", given, fmt::join(supported, " or ")));
}

// A class has several import paths, so only its own name counts.
void require_class(const YamlValue& target, std::initializer_list<std::string_view> supported) {
  const std::string path = target.spelling();
  const std::string name = path.substr(path.rfind('.') + 1);
  if (target && std::ranges::count(supported, name) == 0)
    refuse(target, fmt::format("is {}, and only {} is supported", name, fmt::join(supported, " or ")));
}

// One module's arguments. It records which keys were read, so that an unknown one is refused.
class Section {
 public:
  explicit Section(YamlValue value) : value_(std::move(value)) {
    if (!value_) value_.reject("is missing", "give a speech recognition model that NeMo has saved");
  }
  Section(YamlValue value, std::string_view class_name) : Section(std::move(value)) {
    require_class((*this)["_target_"], {class_name});
  }

  YamlValue operator[](std::string_view key) {
    known_.emplace(key);
    return value_[key];
  }
  // For a setting that is supported only at NeMo's default.
  void require_default(std::string_view key, std::string_view nemo_default) {
    require_one_of((*this)[key], nemo_default, {nemo_default});
  }
  // Throws if there is a key that has not been read, and is not one of those that have no effect on outputs.
  void finish(std::initializer_list<std::string_view> without_effect) const {
    for (const YamlValue& item : value_.items()) {
      if (item && !known_.contains(item.key()) && std::ranges::count(without_effect, item.key()) == 0)
        refuse(item, "is not a supported setting");
    }
  }

 private:
  YamlValue value_;
  std::set<std::string, std::less<>> known_;
};

// NeMo takes a length in seconds, which it rounds down to samples, or in samples if the former is null.
Index samples_in(const YamlValue& seconds, const YamlValue& samples, double nemo_default, int sample_rate) {
  if (seconds.is_given() && !seconds) return samples.whole(sizes);
  if (samples) samples.reject(fmt::format("cannot be given together with {}", seconds.key()));
  return static_cast<Index>(seconds.number({0.001, 1}, nemo_default) * sample_rate);
}

parakeet::FeatureSettings read_preprocessor(const YamlValue& value) {
  Section section(value, "AudioToMelSpectrogramPreprocessor");
  const auto rate = static_cast<int>(section["sample_rate"].whole({4000, 192000}, 16000));
  const YamlValue preemphasis = section["preemph"];
  const parakeet::FeatureSettings features{
      .sample_rate = rate,
      .bands = static_cast<int>(section["features"].whole({1, 512}, 64)),
      .window = samples_in(section["window_size"], section["n_window_size"], 0.02, rate),
      .hop = samples_in(section["window_stride"], section["n_window_stride"], 0.01, rate),
      .preemphasis = preemphasis.number({0, 1}, preemphasis.is_given() ? 0 : 0.97)};
  const std::string fft_size = std::to_string(std::bit_ceil(static_cast<std::size_t>(features.window)));
  require_one_of(section["n_fft"], "null", {fft_size, "null"});
  require_one_of(section["highfreq"], "null", {fmt::format("{}", rate / 2.0), "null"});
  section.require_default("lowfreq", "0");
  section.require_default("window", "hann");
  section.require_default("normalize", "per_feature");
  section.require_default("mel_norm", "slaney");
  section.require_default("mag_power", "2");
  section.require_default("log", "true");
  section.require_default("log_zero_guard_type", "add");
  section.require_default("log_zero_guard_value", fmt::format("{}", 0x1p-24));
  section.require_default("frame_splicing", "1");
  section.require_default("exact_pad", "false");
  // These apply only to training or to a batch's padding, or NeMo itself ignores them.
  section.finish({"dither", "rng", "nb_augmentation_prob", "nb_max_freq", "pad_to", "pad_value",
                  "use_torchaudio", "stft_exact_pad", "stft_conv"});
  return features;
}

// Refuses the settings of streaming and long-form models, which limit what a frame can see.
void require_full_context(Section& section, Index kernel) {
  section.require_default("self_attention_model", "rel_pos");
  require_one_of(section["att_context_size"], "null", {"[-1, -1]", "null"});
  section.require_default("att_context_style", "regular");
  section.require_default("att_chunk_context_size", "null");
  section.require_default("causal_downsampling", "false");
  require_one_of(section["conv_context_size"], "null", {fmt::format("[{0}, {0}]", kernel / 2), "null"});
  section.require_default("conv_context_style", "regular");
}

parakeet::EncoderSettings read_encoder(const YamlValue& value, int bands) {
  Section section(value, "ConformerEncoder");
  require_one_of(section["subsampling"], "striding", {"dw_striding"});
  const auto factor = static_cast<std::size_t>(section["subsampling_factor"].whole({2, 1024}, 4));
  if (!std::has_single_bit(factor)) refuse(section["subsampling_factor"], "must be a power of two");
  const Index width = section["d_model"].whole(sizes);
  const Index channels = section["subsampling_conv_channels"].whole({-1, sizes.high}, -1);
  const bool bias = section["use_bias"].flag(true);
  const double dropout = section["dropout"].number(rates, 0.1);
  const parakeet::EncoderSettings encoder{
      .subsampling_stages = std::countr_zero(factor),
      .subsampling_channels = channels == -1 ? width : channels,
      .width = width,
      .scales_input = section["xscaling"].flag(true),
      .blocks = section["n_layers"].whole({0, 512}),
      .heads = section["n_heads"].whole({1, 1024}, 4),
      .feed_forward = width * section["ff_expansion_factor"].whole({1, 64}, 4),
      .kernel = section["conv_kernel_size"].whole({1, 1023}, 31),
      .bias = bias,
      .convolution_bias = bias,
      .input_dropout = section["dropout_pre_encoder"].number(rates, 0.1),
      .dropout = dropout,
      .attention_dropout = section["dropout_att"].number(rates, 0),
      .activation_dropout = dropout};
  if (channels == 0) section["subsampling_conv_channels"].reject("must not be 0");
  if (width % encoder.heads != 0) section["n_heads"].reject(fmt::format("must divide d_model, {}", width));
  if (encoder.kernel % 2 == 0) refuse(section["conv_kernel_size"], "must be odd");
  if (section["feat_in"].whole(sizes) != bands)
    section["feat_in"].reject(fmt::format("differs from preprocessor.features, {}", bands));
  require_one_of(section["feat_out"], "-1", {"-1", std::to_string(width)});
  section.require_default("conv_norm_type", "batch_norm");
  if (section["reduction_factor"].whole(sizes, 1) > 1) section.require_default("reduction", "null");
  require_full_context(section, encoder.kernel);
  // These apply only to training, to NeMo's speed, or to modes that were refused above. With tied biases,
  // the state dict still lists them for each layer.
  section.finish({"dropout_emb", "stochastic_depth_drop_prob", "stochastic_depth_mode",
                  "stochastic_depth_start_layer", "subsampling_conv_chunking_factor", "pos_emb_max_len",
                  "use_pytorch_sdpa", "use_pytorch_sdpa_backends", "sync_max_audio_length", "reduction",
                  "reduction_position", "att_context_probs", "global_tokens", "global_tokens_spacing",
                  "global_attn_separate", "untie_biases"});
  return encoder;
}

// In the heads, sizes that follow from the encoder and the tokenizer are checked against the tensors' shapes.
void check_ctc_head(const YamlValue& value) {
  Section section(value, "ConvASRDecoder");
  section.require_default("add_blank", "true");
  section.finish({"feat_in", "num_classes", "vocabulary", "init_mode"});
}

void read_prediction_network(const YamlValue& value, parakeet::TransducerSettings& head) {
  Section section(value, "RNNTDecoder");
  section.require_default("normalization_mode", "null");
  section.require_default("blank_as_pad", "true");
  Section network(section["prednet"]);
  section.finish({"vocab_size", "random_state_sampling"});
  head.hidden = network["pred_hidden"].whole(sizes);
  head.layers = network["pred_rnn_layers"].whole({1, 64});
  require_one_of(network["rnn_hidden_size"], "-1", {"-1", std::to_string(head.hidden)});
  network.finish({"dropout", "forget_gate_bias", "t_max", "weights_init_scale", "hidden_hidden_bias_scale"});
}

// NeMo decodes with the durations in `decoding`. If there are none, those of the loss are used.
std::vector<Index> read_durations(const YamlValue& config, const YamlValue& extra_outputs) {
  if (const YamlValue blanks = config["decoding"]["big_blank_durations"]; !blanks.items().empty())
    refuse(blanks, "asks for a multi-blank transducer, which is not supported");
  const Index count = extra_outputs.whole({0, 64}, 0);
  std::vector<YamlValue> listed = config["decoding"]["durations"].items();
  if (listed.empty() && count > 0) listed = config["loss"]["tdt_kwargs"]["durations"].items();
  if (std::ssize(listed) != count)
    refuse(extra_outputs,
           fmt::format("is {}, but decoding.durations lists {} durations", count, listed.size()));
  std::vector<Index> durations(listed.size());
  std::ranges::transform(listed, durations.begin(),
                         [](const YamlValue& each) { return each.whole({0, 64}); });
  return durations;
}

parakeet::TransducerSettings read_transducer(const YamlValue& config) {
  parakeet::TransducerSettings head;
  read_prediction_network(config["decoder"], head);
  Section section(config["joint"], "RNNTJoint");
  head.durations = read_durations(config, section["num_extra_outputs"]);
  Section network(section["jointnet"]);
  section.finish({"num_classes", "vocabulary", "log_softmax", "preserve_memory", "fuse_loss_wer",
                  "experimental_fuse_loss_wer", "fused_batch_size", "masking_prob"});
  head.joint_width = network["joint_hidden"].whole(sizes);
  require_one_of(network["activation"], "null", {"relu", "tanh"});
  head.activation =
      network["activation"].text() == "relu" ? kernels::Activation::relu : kernels::Activation::tanh;
  network.finish({"encoder_hidden", "pred_hidden", "dropout"});
  return head;
}

}  // namespace

parakeet::Settings read_settings(const YamlValue& config, HeadChoice head) {
  require_class(config["target"], {"EncDecCTCModelBPE", "EncDecRNNTBPEModel", "EncDecHybridRNNTCTCBPEModel"});
  if (!config["adapters"].items().empty()) refuse(config["adapters"], "are not supported");
  parakeet::Settings settings{.features = read_preprocessor(config["preprocessor"])};
  settings.encoder = read_encoder(config["encoder"], settings.features.bands);
  if (!config["joint"]) {
    check_ctc_head(config["decoder"]);
  } else if (head == HeadChoice::primary) {
    settings.transducer = read_transducer(config);
  } else if (config["aux_ctc"]) {
    check_ctc_head(config["aux_ctc"]["decoder"]);
  } else {
    config["aux_ctc"].reject("is missing, so this transducer has no CTC head", "remove :ctc from its name");
  }
  return settings;
}

std::string tokenizer_file(const YamlValue& config) {
  // NeMo calls every SentencePiece model "bpe". The other types are "wpe" for WordPiece, and "agg" for an
  // aggregate of one tokenizer for each language.
  const YamlValue tokenizer = config["tokenizer"];
  require_one_of(tokenizer["type"], "null", {"bpe"});
  require_one_of(tokenizer["custom_tokenizer"], "null", {"null"});
  require_one_of(tokenizer["special_tokens"], "null", {"null"});
  // The path is "nemo:FILE", or in early versions the file's path on the machine that trained the model.
  const std::string path = tokenizer["model_path"].text("tokenizer.model");
  return path.substr(path.find_last_of(":/") + 1);
}

}  // namespace asr::nemo
