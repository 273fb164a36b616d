#pragma once

// The importer of the .nemo files that NVIDIA's NeMo saves, for FastConformer models. Such a file is a tar
// archive of model_config.yaml, the state dict in model_weights.ckpt, and a SentencePiece model.

#include "nemo/yaml_value.h"
#include "parakeet/import.h"
#include "source.h"

namespace asr::nemo {

/// Whether the source is a .nemo file, or a folder or hub model that has one and no config.json.
bool is_model(Source& source);
/// A hybrid model gives its transducer, or its CTC head if its name ends in ":ctc".
StoredModel import_model(Source& source, const ImportOptions& options);

// The rest of this file is shared by the importer's own sources.

enum class HeadChoice : std::uint8_t { primary, ctc };

/// Translates model_config.yaml. Throws for any setting that asr does not implement.
parakeet::Settings read_settings(const YamlValue& config, HeadChoice head);
/// The name of the SentencePiece model in the archive. Throws for any other kind of tokenizer.
std::string tokenizer_file(const YamlValue& config);

}  // namespace asr::nemo
