#pragma once

// wav2vec2, XLS-R and MMS, as transformers saves them.

#include "asr/models/stored_model.h"
#include "huggingface/repository.h"

namespace asr::wav2vec2 {

/// Our layers, and what transformers calls the parameters of each.
struct Layout {
  Architecture architecture;
  std::vector<std::string> op_names;
  std::vector<std::string> norm_names;
};
Layout read_layout(huggingface::Repository& repository, const huggingface::JsonValue& config);

struct Classes {
  std::vector<std::string> spellings;  ///< Of the head's rows but the blank's.
  Index blank;
};
Classes read_classes(huggingface::Repository& repository, const huggingface::JsonValue& config, Index rows);

/// Without a CTC head, its vocabulary is empty.
StoredModel import_model(huggingface::Repository& repository, const ImportOptions& options);

}  // namespace asr::wav2vec2
