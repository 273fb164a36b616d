#pragma once

// The ways to normalise a reference and a hypothesis before their errors are counted.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "asr/importers/download.h"
#include "asr/models/stored_model.h"

namespace asr {

struct Scoring {
  using Normalizer = std::function<std::string(std::string_view text)>;

  std::string name;
  Normalizer reference;
  Normalizer hypothesis;
};

/// Normalises references as the model's training transcripts were, and leaves hypotheses as they are.
Scoring training_text_scoring(const ModelDescription& model);
/// The default. It is `training_text_scoring`, unless the model writes case or sentence punctuation: those
/// are then removed from both texts.
Scoring standard_scoring(const ModelDescription& model);
/// Compares the texts as they are written, apart from white space and Unicode composition.
Scoring verbatim_scoring();
/// Whisper's basic normaliser.
Scoring basic_scoring();
/// Whisper's English normaliser. It downloads a spelling table once, and throws if that fails.
Scoring english_scoring(const DownloadObserver& downloads);
/// The scoring called english, basic or verbatim. It is empty for standard, which depends on the model.
std::optional<Scoring> named_scoring(std::string_view name, const DownloadObserver& downloads);

}  // namespace asr
