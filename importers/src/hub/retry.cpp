#include "hub/retry.h"

#include <algorithm>
#include <array>

#include "asr/core/parse.h"

namespace asr::hub {
namespace {

// The delay that the server asks for, or NaN if it asks for none. The hub's rate-limit header looks like
// this: RateLimit: "api";r=0;t=55
double seconds_asked_for(const Response& response) {
  const std::string limit = response.header("ratelimit");
  if (const std::size_t at = limit.find(";t="); response.status == 429 && at != std::string::npos)
    return to_number(limit.substr(at + 3, limit.find_first_of(";,", at + 1) - (at + 3)));
  return to_number(response.header("retry-after"));
}

}  // namespace

std::optional<double> RetryPolicy::seconds_to_wait(const Response& response) {
  constexpr int most_retries = 5;
  constexpr double longest_wait = 600;
  constexpr std::array transient_statuses{408, 429, 500, 502, 503, 504};
  const bool is_transient =
      std::ranges::count(transient_statuses, response.status) > 0 ||
      (!response.failure.empty() && !response.failed_permanently && response.status < 400);
  if (!is_transient || retries_ == most_retries) return std::nullopt;
  const double backoff = std::min(1 << retries_++, 8);
  const double asked = seconds_asked_for(response);
  return asked >= 0 ? std::min(asked, longest_wait) : backoff;
}

}  // namespace asr::hub
