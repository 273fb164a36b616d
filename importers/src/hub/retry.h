#pragma once

#include <optional>

#include "hub/http.h"

namespace asr::hub {

/// Decides when to retry a failed HTTP request, as huggingface_hub does: up to five times, after 1, 2, 4, 8
/// and 8 seconds, unless the server asks for another delay.
class RetryPolicy {
 public:
  /// The delay before the next attempt. Empty if the response is final or the retries are used up.
  std::optional<double> seconds_to_wait(const Response& response);
  /// Restores the full number of retries. Call it when a download has made progress.
  void reset() { retries_ = 0; }

 private:
  int retries_ = 0;
};

}  // namespace asr::hub
