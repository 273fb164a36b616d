#include <algorithm>
#include <protozero/pbf_reader.hpp>

#include "asr/core/base64.h"
#include "asr/core/words.h"
#include "asr/models/heads/transducer.h"
#include "asr/models/layers/conformer.h"
#include "asr/models/layers/conv.h"
#include "asr/models/layers/linear.h"
#include "asr/models/layers/lstm.h"
#include "parakeet/import.h"
#include "transformers/folder_writer.h"

namespace asr::parakeet {
namespace {

using Json = FolderWriter::Json;

// The field numbers and piece types are those of sentencepiece_model.proto.
struct SentencePieceModel {
  enum class Type : std::uint8_t { normal = 1, unknown = 2, control = 3, user_defined = 4 };
  struct Entry {
    std::string text;
    float score = 0;
    Type type = Type::normal;
  };

  explicit SentencePieceModel(const std::string& bytes) {
    for (protozero::pbf_reader model(bytes); model.next();) {
      if (model.tag() == 1) {
        entries.push_back(read_entry(model.get_message()));
      } else if (model.tag() == 3) {
        for (protozero::pbf_reader normalizer = model.get_message(); normalizer.next(2);)
          character_map = normalizer.get_bytes();
      } else {
        model.skip();
      }
    }
  }

  static Entry read_entry(protozero::pbf_reader fields) {
    Entry entry;
    while (fields.next()) {
      switch (fields.tag()) {
        case 1: entry.text = fields.get_string(); break;
        case 2: entry.score = fields.get_float(); break;
        case 3: entry.type = static_cast<Type>(fields.get_enum()); break;
        default: fields.skip();
      }
    }
    return entry;
  }

  std::vector<Entry> entries;
  std::string character_map;
};

// SentencePiece joins any two neighbours that make a piece, the piece with the highest score first.
Json merges_of(std::vector<SentencePieceModel::Entry> entries, const nlohmann::json& ids) {
  std::ranges::stable_sort(entries, std::greater(), &SentencePieceModel::Entry::score);
  Json merges = Json::array();
  for (const auto& [text, score, type] : entries) {
    for (std::size_t cut = 1; type == SentencePieceModel::Type::normal && cut < text.size(); ++cut) {
      if (starts_character(text[cut]) && ids.contains(text.substr(0, cut)) && ids.contains(text.substr(cut)))
        merges.push_back(Json::array({text.substr(0, cut), text.substr(cut)}));
    }
  }
  return merges;
}

// Returns the id of the padding token. transformers takes that for a CTC model's blank, and tells a
// transducer by its token "<blank>".
Index write_tokenizer(const FolderWriter& writer, const WordPieces& pieces, bool is_transducer) {
  using Type = SentencePieceModel::Type;
  const SentencePieceModel model(pieces.model());
  nlohmann::json ids;
  Json added = Json::array();
  std::string unknown;
  for (Index id = 0; const auto& [text, score, type] : model.entries) {
    if (type != Type::normal) added.push_back(added_token(id, text, type != Type::user_defined));
    if (type == Type::unknown) unknown = text;
    ids[text] = id++;
  }
  const bool has_pad = ids.contains("<pad>");
  const std::string ctc_blank = has_pad ? "<ctc_blank>" : "<pad>";
  const std::string blank = is_transducer ? "<blank>" : ctc_blank;
  added.push_back(added_token(std::ssize(model.entries), blank, true));

  Json normalizers =
      Json::array({{{"type", "Strip"}, {"strip_left", false}, {"strip_right", true}},
                   {{"type", "Replace"}, {"pattern", {{"Regex", " {2,}"}}}, {"content", "▁"}}});
  if (!model.character_map.empty())
    normalizers.insert(normalizers.begin(), Json{{"type", "Precompiled"},
                                                 {"precompiled_charsmap", to_base64(model.character_map)}});
  const Json spaces{
      {"type", "Metaspace"}, {"replacement", "▁"}, {"prepend_scheme", "always"}, {"split", true}};
  writer.write_json("tokenizer.json", {{"version", "1.0"},
                                       {"added_tokens", added},
                                       {"normalizer", {{"type", "Sequence"}, {"normalizers", normalizers}}},
                                       {"pre_tokenizer", spaces},
                                       {"post_processor", nullptr},
                                       {"decoder", spaces},
                                       {"model",
                                        {{"type", "BPE"},
                                         {"unk_token", unknown},
                                         {"fuse_unk", true},
                                         {"vocab", Json(ids)},
                                         {"merges", merges_of(model.entries, ids)}}}});
  const bool pads_with_blank = !is_transducer || !has_pad;
  writer.write_json("tokenizer_config.json", {{"tokenizer_class", "ParakeetTokenizer"},
                                              {"processor_class", "ParakeetProcessor"},
                                              {"clean_up_tokenization_spaces", false},
                                              {"unk_token", unknown},
                                              {"pad_token", pads_with_blank ? blank : "<pad>"}});
  return pads_with_blank ? std::ssize(model.entries) : ids["<pad>"].get<Index>();
}

Settings settings_of(const FolderWriter& writer) {
  const Architecture& architecture = writer.description().architecture;
  const std::size_t convolutions = writer.count_layers<ConvConfig>(0);
  const auto& first = writer.layer<ConvConfig>(0);
  const auto& projection = writer.layer<LinearConfig>(convolutions);
  const auto& block = writer.layer<ConformerConfig>(convolutions + 1);
  const FrontEndOptions& features = architecture.features;
  Settings settings{
      .features = {features.sample_rate, features.bands,
                   std::llround(features.window_ms * features.sample_rate / 1000),
                   std::llround(features.hop_ms * features.sample_rate / 1000), features.preemphasis},
      .encoder = {.subsampling_stages = static_cast<Index>(convolutions + 1) / 2,
                  .subsampling_channels = first.channels,
                  .subsampling_kernel = first.kernel,
                  .subsampling_stride = first.stride,
                  .subsampling_activation = first.epilogue.activation,
                  .width = projection.outputs,
                  .scales_input = projection.scale != 1,
                  .blocks = static_cast<Index>(writer.count_layers<ConformerConfig>(convolutions + 1)),
                  .heads = block.heads,
                  .feed_forward = block.feed_forward,
                  .kernel = block.kernel,
                  .activation = block.activation,
                  .bias = block.bias,
                  .convolution_bias = block.convolution_bias,
                  .input_dropout = projection.epilogue.dropout,
                  .attention_dropout = block.attention_dropout,
                  .activation_dropout = block.activation_dropout}};
  if (const auto* head = dynamic_cast<const TransducerConfig*>(architecture.head.get()))
    settings.transducer = {head->embedding, std::ssize(head->predictor), head->joint_width, head->activation,
                           head->durations};
  return settings;
}

Json encoder_config(const FolderWriter& writer, const Settings& settings) {
  const EncoderSettings& encoder = settings.encoder;
  Json config{{"model_type", "parakeet_encoder"},
              {"num_mel_bins", settings.features.bands},
              {"subsampling_factor", 1U << static_cast<unsigned>(encoder.subsampling_stages)},
              {"subsampling_conv_channels", encoder.subsampling_channels},
              {"subsampling_conv_kernel_size", encoder.subsampling_kernel},
              {"subsampling_conv_stride", encoder.subsampling_stride},
              {"hidden_size", encoder.width},
              {"scale_input", encoder.scales_input},
              {"num_hidden_layers", encoder.blocks},
              {"num_attention_heads", encoder.heads},
              {"num_key_value_heads", encoder.heads},
              {"intermediate_size", encoder.feed_forward},
              {"conv_kernel_size", encoder.kernel},
              {"hidden_act", writer.activation_name(encoder.activation)},
              {"attention_bias", encoder.bias},
              {"convolution_bias", encoder.convolution_bias},
              {"dropout", encoder.input_dropout},
              {"attention_dropout", encoder.attention_dropout},
              {"activation_dropout", encoder.activation_dropout}};
  if (encoder.subsampling_activation != kernels::Activation::relu)
    config["subsampler_hidden_act"] = writer.activation_name(encoder.subsampling_activation);
  return config;
}

void add_transducer(const FolderWriter& writer, const TransducerSettings& head, Index blank, Json& config) {
  const bool is_tdt = !head.durations.empty();
  config.update({{"model_type", is_tdt ? "parakeet_tdt" : "parakeet_rnnt"},
                 {"architectures", {is_tdt ? "ParakeetForTDT" : "ParakeetForRNNT"}},
                 {"blank_token_id", blank},
                 {"decoder_hidden_size", head.hidden},
                 {"num_decoder_layers", head.layers},
                 {"hidden_act", writer.activation_name(head.activation)}});
  Json generation{{"decoder_start_token_id", blank}, {"pad_token_id", config["pad_token_id"]}};
  if (is_tdt) config["durations"] = head.durations;
  // The joint network's last outputs are durations, which are not tokens.
  for (Index i = 1; i <= std::ssize(head.durations); ++i) generation["suppress_tokens"].push_back(blank + i);
  writer.write_json("generation_config.json", generation);
}

}  // namespace
}  // namespace asr::parakeet

void asr::write_parakeet(FolderWriter& writer) {
  const parakeet::Settings settings = parakeet::settings_of(writer);
  const Vocabulary& vocabulary = writer.description().vocabulary;
  if (vocabulary.pieces() == nullptr)
    writer.refuse("its Parakeet models have word pieces, and this one has none");
  const Index padding =
      parakeet::write_tokenizer(writer, *vocabulary.pieces(), settings.transducer.has_value());
  FolderWriter::Json config{{"model_type", "parakeet_ctc"},
                            {"architectures", {"ParakeetForCTC"}},
                            {"vocab_size", vocabulary.classes()},
                            {"pad_token_id", padding},
                            {"encoder_config", parakeet::encoder_config(writer, settings)}};
  if (settings.transducer) parakeet::add_transducer(writer, *settings.transducer, vocabulary.blank(), config);
  writer.write_json("config.json", config);
  const parakeet::FeatureSettings& features = settings.features;
  writer.write_json("preprocessor_config.json",
                    {{"feature_extractor_type", "ParakeetFeatureExtractor"},
                     {"processor_class", "ParakeetProcessor"},
                     {"feature_size", features.bands},
                     {"sampling_rate", features.sample_rate},
                     {"win_length", features.window},
                     {"hop_length", features.hop},
                     {"n_fft", std::bit_ceil(static_cast<std::size_t>(features.window))},
                     {"preemphasis", features.preemphasis},
                     {"return_attention_mask", true}});
  parakeet::link_weights(writer, settings, {}, writer.description());
}
