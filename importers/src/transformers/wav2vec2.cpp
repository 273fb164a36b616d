#include <algorithm>

#include "asr/models/layers/conv.h"
#include "asr/models/layers/identity.h"
#include "asr/models/layers/linear.h"
#include "asr/models/layers/transformer.h"
#include "transformers/folder_writer.h"
#include "wav2vec2/import.h"

namespace asr::wav2vec2 {
namespace {

using Json = FolderWriter::Json;

// The layers follow the order of `read_layout`. Only HuBERT can lack the norm before the projection.
Json model_config(const FolderWriter& writer) {
  const std::size_t convolutions = writer.count_layers<ConvConfig>(0);
  const std::size_t blocks = writer.count_layers<TransformerConfig>(convolutions + 5);
  const auto& first = writer.layer<ConvConfig>(0);
  const bool has_norm = writer.layer<IdentityConfig>(convolutions).epilogue.norm;
  const auto& projection = writer.layer<LinearConfig>(convolutions + 1);
  const auto& positions = writer.layer<ConvConfig>(convolutions + 3);
  const auto& block = writer.layer<TransformerConfig>(convolutions + 5);
  const Vocabulary& vocabulary = writer.description().vocabulary;
  Json config{{"model_type", has_norm ? "wav2vec2" : "hubert"},
              {"architectures", {has_norm ? "Wav2Vec2ForCTC" : "HubertForCTC"}},
              {"vocab_size", vocabulary.classes()},
              {"pad_token_id", vocabulary.blank()},
              {"conv_bias", first.bias},
              {"feat_extract_norm", first.epilogue.norm_groups > 0 ? "group" : "layer"},
              {"feat_extract_activation", writer.activation_name(first.epilogue.activation)},
              {"hidden_size", projection.outputs},
              {"feat_proj_dropout", projection.epilogue.dropout},
              {"num_conv_pos_embeddings", positions.kernel},
              {"num_conv_pos_embedding_groups", positions.groups},
              {"num_hidden_layers", blocks},
              {"num_attention_heads", block.heads},
              {"intermediate_size", block.feed_forward},
              {"do_stable_layer_norm", block.pre_norm},
              {"layer_norm_eps", block.norm_epsilon},
              {"hidden_act", writer.activation_name(block.activation)},
              {"hidden_dropout", block.dropout},
              {"attention_dropout", block.attention_dropout},
              {"activation_dropout", block.activation_dropout},
              {"final_dropout", writer.layer<IdentityConfig>(convolutions + 5 + blocks).epilogue.dropout}};
  if (!has_norm) config["feat_proj_layer_norm"] = false;
  if (block.adapter > 0) config["adapter_attn_dim"] = block.adapter;
  for (std::size_t i = 0; i < convolutions; ++i) {
    const auto& convolution = writer.layer<ConvConfig>(i);
    config["conv_dim"].push_back(convolution.channels);
    config["conv_kernel"].push_back(convolution.kernel);
    config["conv_stride"].push_back(convolution.stride);
  }
  return config;
}

// The padding token is the blank, and stays last.
void write_tokenizer(const FolderWriter& writer) {
  const Vocabulary& vocabulary = writer.description().vocabulary;
  if (vocabulary.blank() == 0 || (vocabulary.alphabet() == nullptr && vocabulary.tokens() == nullptr))
    writer.refuse("its wav2vec2 models write characters, and this one does not");
  const auto is_taken = [&](const char* token) {
    return std::ranges::count(vocabulary.spellings(), token) > 0;
  };
  const std::string delimiter = is_taken("|") ? "<space>" : "|";
  const std::string padding = is_taken("<pad>") ? "<blank>" : "<pad>";
  nlohmann::json ids{{padding, vocabulary.blank()}};
  for (Index id = 0; const std::string& spelling : vocabulary.spellings())
    ids[spelling == " " ? delimiter : spelling] = id++;
  writer.write_json("vocab.json", ids);
  writer.write_json("tokenizer_config.json", {{"tokenizer_class", "Wav2Vec2CTCTokenizer"},
                                              {"processor_class", "Wav2Vec2Processor"},
                                              {"pad_token", padding},
                                              {"word_delimiter_token", delimiter},
                                              {"do_lower_case", false}});
}

}  // namespace
}  // namespace asr::wav2vec2

void asr::write_wav2vec2(FolderWriter& writer) {
  const FolderWriter::Json config = wav2vec2::model_config(writer);
  const FrontEndOptions& features = writer.description().architecture.features;
  writer.write_json("config.json", config);
  writer.write_json("preprocessor_config.json",
                    {{"feature_extractor_type", "Wav2Vec2FeatureExtractor"},
                     {"processor_class", "Wav2Vec2Processor"},
                     {"feature_size", 1},
                     {"sampling_rate", features.sample_rate},
                     {"do_normalize", features.normalization != Normalization::none},
                     {"return_attention_mask", config["feat_extract_norm"] == "layer"}});
  wav2vec2::write_tokenizer(writer);

  std::optional<hub::Repository> written = hub::Repository::open(writer.folder(), {});
  if (!written) writer.refuse("its config.json cannot be read back");
  writer.set_prefix(config["model_type"].get<std::string>() + ".");
  const FrameShape output =
      wav2vec2::link_encoder(writer, wav2vec2::read_layout(*written, written->json("config.json")));
  writer.set_prefix("");
  writer.add_linear("output", "lm_head", output.width(), writer.description().vocabulary.classes());
}
