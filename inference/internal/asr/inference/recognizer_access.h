#pragma once

#include "asr/models/recognizer.h"
#include "asr/models/stored_model.h"

namespace asr {

/// The parts of `Recognizer` that are not installed.
struct RecognizerAccess {
  /// Opens a model that is already imported, for a caller that needed its own import options.
  static Recognizer open(const std::shared_ptr<Context>& ctx, StoredModel model, const SearchOptions& search,
                         const RecognizerOptions& options = {});
  static const RecognizerState& state(const Recognizer& recognizer) { return *recognizer.state_; }
};

}  // namespace asr
