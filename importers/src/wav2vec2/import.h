#pragma once

// wav2vec2, XLS-R and MMS, as transformers saves them.

#include "asr/importers/load_model.h"
#include "huggingface/repository.h"

namespace asr::wav2vec2 {

/// Our layers, and what transformers calls the parameters of each.
struct Layout {
  Architecture architecture;
  std::vector<std::string> op_names;
  std::vector<std::string> norm_names;
  FineTuningDefaults fine_tuning;
};
Layout read_layout(huggingface::Repository& repository, const huggingface::JsonValue& config);
/// The sample rate and the normalisation. Throws if there are none.
huggingface::JsonValue read_processor_settings(huggingface::Repository& repository);

/// What finds the language model that pyctcdecode would use, and downloads it. Empty if the model has none.
std::function<BundledLanguageModel()> find_language_model(huggingface::Repository repository);

struct Classes {
  std::vector<std::string> spellings;  ///< Of the head's rows but the blank's.
  Index blank;
  /// fairseq trains <s> as the blank, and transformers <pad>. In a vocabulary that starts with those two, the
  /// settings do not tell which it was.
  bool may_be_fairseq = false;
};
Classes read_classes(huggingface::Repository& repository, const huggingface::JsonValue& config, Index rows);

/// Without a CTC head, its vocabulary is empty.
StoredModel import_model(huggingface::Repository& repository, const ImportOptions& options);

}  // namespace asr::wav2vec2
