#pragma once

#include <optional>

#include "huggingface/http.h"

namespace asr::huggingface {

/// When to ask again, as huggingface_hub does: up to five times, after 1, 2, 4, 8 and 8 seconds, unless the
/// server names a time.
class RetryPolicy {
 public:
  /// Nothing if the answer is final, or the tries are used up.
  std::optional<double> seconds_to_wait(const Response& response);
  /// After progress.
  void reset() { retries_ = 0; }

 private:
  int retries_ = 0;
};

}  // namespace asr::huggingface
