#pragma once

// The importer of NVIDIA's Parakeet models: a FastConformer encoder with a CTC, RNN-T or TDT head. A reader
// of one file format fills in `Settings` and `TensorNames`, and `assemble` does the rest.

#include <optional>

#include "asr/importers/load_model.h"
#include "asr/kernels/pointwise.h"
#include "hub/repository.h"
#include "weight_links.h"

namespace asr::parakeet {

/// Imports a model that transformers saved as parakeet_ctc, parakeet_rnnt or parakeet_tdt. `config` is its
/// config.json.
StoredModel import_model(hub::Repository& repository, const hub::JsonValue& config,
                         const ImportOptions& options);

/// NeMo's log-mel features. The FFT size is the window's, rounded up to a power of two.
struct FeatureSettings {
  int sample_rate = 16000;
  int bands = 80;
  Index window = 400;  ///< In samples.
  Index hop = 160;     ///< In samples.
  double preemphasis = 0.97;
};

/// Depthwise-separable subsampling, then Conformer blocks with relative positions and batch norm.
struct EncoderSettings {
  Index subsampling_stages = 3;  ///< The number of strided convolutions: 3 for a subsampling factor of 8.
  Index subsampling_channels = 256;
  Index subsampling_kernel = 3;  ///< Must be odd.
  Index subsampling_stride = 2;
  kernels::Activation subsampling_activation = kernels::Activation::relu;
  Index width = 1024;
  bool scales_input = true;  ///< NeMo's xscaling: the blocks' input is multiplied by sqrt(width).
  Index blocks = 24;
  Index heads = 8;
  Index feed_forward = 4096;
  Index kernel = 9;  ///< The kernel size of each block's depthwise convolution. Must be odd.
  kernels::Activation activation = kernels::Activation::silu;
  bool bias = true;  ///< Whether the attention and feed-forward modules have biases.
  bool convolution_bias = true;
  double input_dropout = 0.1;  ///< Applied to the blocks' input.
  double dropout = 0;          ///< Applied to the output of each residual branch.
  double attention_dropout = 0.1;
  double activation_dropout = 0.1;
};

/// An LSTM prediction network and a joint network.
struct TransducerSettings {
  Index hidden = 640;  ///< The width of the embedding and of each LSTM.
  Index layers = 2;
  Index joint_width = 640;
  kernels::Activation activation = kernels::Activation::relu;
  std::vector<Index> durations;  ///< Empty for a plain RNN-T.
};

struct Settings {
  FeatureSettings features;
  EncoderSettings encoder;
  std::optional<TransducerSettings> transducer;  ///< Empty for a CTC head.
};

/// Throws if the settings make no valid architecture. The error calls the model `model_name`.
Architecture architecture_of(const Settings& settings, const std::string& model_name);

/// The names of the modules that programs name differently. The defaults are those of transformers.
struct TensorNames {
  std::string subsampling = "encoder.subsampling.layers";  ///< Followed by ".0", ".2", ".3" and so on.
  std::string subsampling_output = "encoder.subsampling.linear";
  // These follow "encoder.layers.N.".
  std::string query = "self_attn.q_proj";
  std::string key = "self_attn.k_proj";
  std::string value = "self_attn.v_proj";
  std::string attention_output = "self_attn.o_proj";
  std::string position = "self_attn.relative_k_proj";
  std::string content_bias = "self_attn.bias_u";
  std::string position_bias = "self_attn.bias_v";
  std::string batch_norm = "conv.norm";
  // The heads.
  std::string ctc_output = "ctc_head";
  std::string embedding = "decoder.embedding";
  std::string lstm = "decoder.lstm";
  std::string joint_encoder = "encoder_projector";
  std::string joint_predictor = "decoder.decoder_projector";
  std::string joint_output = "joint.head";
};

/// Everything that a reader takes from a model's files.
struct Contents {
  std::string name;            ///< What errors call the model.
  std::filesystem::path path;  ///< The model's file or folder.
  std::string format;          ///< What `asr info` shows, such as "Parakeet, from transformers".
  Settings settings;
  Vocabulary vocabulary;  ///< The head's rows are its units, and then the blank.
  StoredTensors tensors;
  TensorNames names;
  std::string config_file = "config.json";  ///< What errors call the file that `settings` came from.
};

void link_weights(WeightLinks& weights, const Settings& settings, const TensorNames& names,
                  const ModelDescription& description);

/// Builds the architecture, and maps the tensors to its parameters. Large f32 tensors are not copied.
StoredModel assemble(Contents contents);

/// Reads a tokenizer.json that holds a SentencePiece BPE model of `count` pieces.
WordPieces read_tokenizer(const hub::JsonValue& tokenizer, Index count, const std::string& origin);

}  // namespace asr::parakeet
