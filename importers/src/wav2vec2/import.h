#pragma once

// The importer of wav2vec2, XLS-R, MMS and HuBERT models, as the transformers library saves them.

#include "asr/importers/load_model.h"
#include "hub/repository.h"
#include "weight_links.h"

namespace asr::wav2vec2 {

/// `config` is the model's config.json. A model that has no CTC head gets an empty vocabulary.
StoredModel import_model(hub::Repository& repository, const hub::JsonValue& config,
                         const ImportOptions& options);

// The rest of this file is shared by the importer's own sources.

/// HuBERT is pretrained in another way, but has wav2vec2's layers and two more settings.
inline bool is_hubert(const hub::JsonValue& config) { return config["model_type"].text() == "hubert"; }

/// The model as a list of asr's layers, with the names that transformers gives to each layer's modules.
struct Layout {
  Architecture architecture;
  std::vector<std::string> op_names;    ///< For each layer, its convolution, projection or transformer block.
  std::vector<std::string> norm_names;  ///< For each layer, the normalisation module that follows its op.
  FineTuningDefaults fine_tuning;
};
Layout read_layout(hub::Repository& repository, const hub::JsonValue& config);
/// Links the tensors of the layers, and returns the shape of their output.
FrameShape link_encoder(WeightLinks& weights, const Layout& layout);
/// The feature extractor's settings, which hold the sample rate and the waveform normalisation. Throws if the
/// model has none.
hub::JsonValue read_processor_settings(hub::Repository& repository);

/// Returns a function that locates, and if necessary downloads, the n-gram language model that pyctcdecode
/// would use. The function is empty if the model has no language model.
std::function<BundledLanguageModel()> find_language_model(hub::Repository repository);

/// The output classes of a CTC head.
struct Classes {
  std::vector<std::string> spellings;  ///< The text of each class, in order, leaving out the blank.
  Index blank;                         ///< The blank's row in the head as transformers stores it.
  /// True if the vocabulary starts with <s> and <pad>. fairseq trains <s> as the blank and transformers
  /// trains <pad>, and the configuration files do not say which program trained the model.
  bool may_be_fairseq = false;
};
/// Reads the tokenizer's files for a CTC head that has `rows` outputs.
Classes read_classes(hub::Repository& repository, const hub::JsonValue& config, Index rows);

}  // namespace asr::wav2vec2
