#include <fmt/format.h>

#include "asr/models/layers/conv.h"
#include "asr/models/layers/positions.h"
#include "transformers/folder_writer.h"
#include "whisper/import.h"

namespace asr::whisper {
namespace {

using Json = FolderWriter::Json;

// The tokens from <|endoftext|> on. An English model does not store the names of its unused language tokens.
std::vector<std::string> special_token_names(const AttentionDecoderConfig& decoder, Index end_of_text,
                                             double frame_seconds) {
  const ControlTokens& control = decoder.control;
  std::vector<std::string> names;
  for (Index id = end_of_text; id <= end_of_text + decoder.special_tokens; ++id) {
    const auto time = static_cast<double>(id - control.no_timestamps - 1) * frame_seconds;
    names.push_back(time >= 0 ? fmt::format("<|{:.2f}|>", time) : fmt::format("<|unused{}|>", id));
  }
  const auto name = [&](Index id, std::string_view text) {
    names.at(id - end_of_text) = fmt::format("<|{}|>", text);
  };
  name(control.previous - 1, "startoflm");
  for (Index i = 0; i < std::ssize(decoder.languages); ++i) name(control.start + 1 + i, decoder.languages[i]);
  name(end_of_text, "endoftext");
  name(control.start, "startoftranscript");
  name(control.translate, "translate");
  name(control.transcribe, "transcribe");
  name(control.previous, "startofprev");
  name(control.no_speech, "nospeech");
  name(control.no_timestamps, "notimestamps");
  return names;
}

void write_tokenizer(const FolderWriter& writer, const ByteLevelBpe& bpe,
                     const AttentionDecoderConfig& decoder) {
  const std::vector<std::string>& tokens = bpe.tokens();
  nlohmann::json vocabulary;  // An ordered object would take quadratic time to fill.
  for (std::size_t id = 0; id < tokens.size(); ++id) vocabulary[tokens[id]] = id;
  Json merges = Json::array();
  for (const auto& [left, right] : bpe.merges()) merges.push_back(tokens[left] + " " + tokens[right]);
  Json added = Json::array();
  Json special = Json::array();
  Index id = std::ssize(tokens);
  for (const std::string& name :
       special_token_names(decoder, id, writer.description().architecture.output_frame_seconds())) {
    const bool is_special = id <= decoder.control.no_timestamps;
    added.push_back(added_token(id++, name, is_special));
    if (is_special) special.push_back(name);
  }
  const Json byte_level{
      {"type", "ByteLevel"}, {"add_prefix_space", false}, {"trim_offsets", true}, {"use_regex", true}};
  writer.write_json("tokenizer.json",
                    {{"version", "1.0"},
                     {"added_tokens", added},
                     {"normalizer", nullptr},
                     {"pre_tokenizer", byte_level},
                     {"post_processor", nullptr},
                     {"decoder", byte_level},
                     {"model", {{"type", "BPE"}, {"vocab", Json(vocabulary)}, {"merges", merges}}}});
  Json settings{{"tokenizer_class", "WhisperTokenizer"},
                {"processor_class", "WhisperProcessor"},
                {"add_prefix_space", false},
                {"model_max_length", 1024},
                {"additional_special_tokens", special}};
  for (const char* key : {"bos_token", "eos_token", "pad_token", "unk_token"})
    settings[key] = "<|endoftext|>";
  writer.write_json("tokenizer_config.json", settings);
}

Json generation_settings(const AttentionDecoderConfig& decoder, Json settings) {
  const ControlTokens& control = decoder.control;
  settings.update({{"max_length", decoder.positions},
                   {"is_multilingual", !decoder.languages.empty()},
                   {"suppress_tokens", decoder.suppressed},
                   {"begin_suppress_tokens", decoder.suppressed_first},
                   {"no_timestamps_token_id", control.no_timestamps},
                   {"prev_sot_token_id", control.previous},
                   {"max_initial_timestamp_index", 50},
                   {"return_timestamps", false}});
  for (const Index head : decoder.alignment_heads)
    settings["alignment_heads"].push_back({head / decoder.block.heads, head % decoder.block.heads});
  if (decoder.languages.empty()) return settings;
  for (Index i = 0; i < std::ssize(decoder.languages); ++i)
    settings["lang_to_id"][fmt::format("<|{}|>", decoder.languages[i])] = control.start + 1 + i;
  settings["task_to_id"] = {{"transcribe", control.transcribe}, {"translate", control.translate}};
  settings["task"] = decoder.always_translates ? "translate" : "transcribe";
  if (!decoder.default_language.empty()) settings["language"] = decoder.default_language;
  return settings;
}

}  // namespace
}  // namespace asr::whisper

void asr::write_whisper(FolderWriter& writer) {
  const Architecture& architecture = writer.description().architecture;
  const auto& decoder = dynamic_cast<const AttentionDecoderConfig&>(*architecture.head);
  const ByteLevelBpe* bpe = writer.description().vocabulary.byte_level_bpe();
  if (bpe == nullptr) writer.refuse("it lacks Whisper's tokenizer");
  constexpr std::size_t first_block = 3;
  const std::size_t blocks = writer.count_layers<TransformerConfig>(first_block);
  if (architecture.layers.size() != first_block + blocks + 1) writer.refuse(FolderWriter::other_layers);
  const auto& block = writer.layer<TransformerConfig>(first_block);
  const Index width = writer.layer<ConvConfig>(0).channels;
  const Index end_of_text = writer.description().vocabulary.blank();
  const Index outputs = end_of_text + 1 + decoder.special_tokens;
  const FrontEndOptions& features = architecture.features;

  const FolderWriter::Json ids{{"bos_token_id", end_of_text},
                               {"eos_token_id", end_of_text},
                               {"pad_token_id", end_of_text},
                               {"decoder_start_token_id", decoder.control.start}};
  FolderWriter::Json config{{"model_type", "whisper"},
                            {"architectures", {"WhisperForConditionalGeneration"}},
                            {"vocab_size", outputs},
                            {"num_mel_bins", features.bands},
                            {"d_model", width},
                            {"encoder_layers", blocks},
                            {"encoder_attention_heads", block.heads},
                            {"encoder_ffn_dim", block.feed_forward},
                            {"decoder_layers", decoder.layers},
                            {"decoder_attention_heads", decoder.block.heads},
                            {"decoder_ffn_dim", decoder.block.feed_forward},
                            {"max_source_positions", writer.layer<PositionsConfig>(2).frames},
                            {"max_target_positions", decoder.positions},
                            {"dropout", block.dropout},
                            {"attention_dropout", block.attention_dropout},
                            {"activation_dropout", block.activation_dropout}};
  config.update(ids);
  writer.write_json("config.json", config);
  writer.write_json("generation_config.json", whisper::generation_settings(decoder, ids));
  writer.write_json("preprocessor_config.json",
                    {{"feature_extractor_type", "WhisperFeatureExtractor"},
                     {"processor_class", "WhisperProcessor"},
                     {"feature_size", features.bands},
                     {"sampling_rate", features.sample_rate},
                     {"chunk_length", std::llround(features.padded_seconds)},
                     {"hop_length", std::llround(features.hop_ms * features.sample_rate / 1000)},
                     {"n_fft", std::llround(features.window_ms * features.sample_rate / 1000)}});
  whisper::write_tokenizer(writer, *bpe, decoder);
  writer.set_prefix("model.");
  whisper::link_layers(writer, architecture);
  writer.add("decoder.embedding", "decoder.embed_tokens.weight", {outputs, width});
}
