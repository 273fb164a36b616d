#pragma once

// The importer of OpenAI's Whisper models and their fine-tunes, as the transformers library saves them.

#include "asr/importers/load_model.h"
#include "asr/models/heads/attention_decoder.h"
#include "hub/repository.h"
#include "weight_links.h"

namespace asr::whisper {

/// `config` is the model's config.json.
StoredModel import_model(hub::Repository& repository, const hub::JsonValue& config,
                         const ImportOptions& options);

// The rest of this file is shared by the importer's own sources.

/// Links every tensor but the embedding.
void link_layers(WeightLinks& weights, const Architecture& architecture);

struct Tokenizer {
  ByteLevelBpe text;  ///< The tokens before <|endoftext|>.
  ControlTokens control;
  std::vector<std::string> languages;  ///< The codes of the tokens that follow the start token.
};
/// Reads tokenizer.json, or else vocab.json, merges.txt and added_tokens.json.
Tokenizer read_tokenizer(hub::Repository& repository);

Architecture read_architecture(hub::Repository& repository, const hub::JsonValue& config,
                               const Tokenizer& tokenizer);

}  // namespace asr::whisper
