#include "huggingface/retry.h"

#include <algorithm>
#include <array>

#include "asr/core/parse.h"

namespace asr::huggingface {
namespace {

// NaN if it names none. The hub's header reads: RateLimit: "api";r=0;t=55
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
  constexpr std::array passing_statuses{408, 429, 500, 502, 503, 504};
  const bool is_passing = std::ranges::count(passing_statuses, response.status) > 0 ||
                          (!response.failure.empty() && !response.is_unreachable && response.status < 400);
  if (!is_passing || retries_ == most_retries) return std::nullopt;
  const double backoff = std::min(1 << retries_++, 8);
  const double asked = seconds_asked_for(response);
  return asked >= 0 ? std::min(asked, longest_wait) : backoff;
}

}  // namespace asr::huggingface
