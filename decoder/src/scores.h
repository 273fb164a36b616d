#pragma once

// Helpers for the searches. Here `logits` are those of one frame, with the blank as the last class.

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "asr/core/check.h"
#include "asr/decoder/path.h"
#include "asr/decoder/search_options.h"

namespace asr {

constexpr double impossible = -std::numeric_limits<double>::infinity();

/// Returns how many paths a search should report. An n-best list needs the whole beam, because several paths
/// can spell the same text.
inline int paths_wanted(const SearchOptions& options) { return options.n_best == 1 ? 1 : options.beam; }

inline double log_add(double a, double b) {
  return a == impossible ? b : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

inline void require_numbers(std::span<const float> logits) {
  const auto is_number = [](float logit) { return logit < std::numeric_limits<float>::infinity(); };
  if (!logits.empty())
    require_number(std::ranges::all_of(logits, is_number) ? std::ranges::max(logits) : impossible);
}

inline std::int32_t best_class(std::span<const float> logits) {
  return static_cast<std::int32_t>(std::ranges::max_element(logits) - logits.begin());
}

/// Returns the log-sum-exp of the logits. Subtracting it from a logit gives a log-probability.
inline double log_normalizer(std::span<const float> logits) {
  const float largest = std::ranges::max(logits);
  double sum = 0;
  // Most of a large vocabulary is too unlikely to change the sum, and its exponentials would take the time.
  for (const float logit : logits) sum += logit < largest - 30 ? 0 : std::exp(logit - largest);
  return largest + std::log(sum);
}

/// Returns the non-blank labels whose logits exceed `least`, but only the best `count` if there are more.
inline std::vector<std::int32_t> likely_labels(std::span<const float> logits, double least, Index count) {
  std::vector<std::int32_t> labels;
  for (std::int32_t label = 0; label + 1 < std::ssize(logits); ++label) {
    if (logits[label] > least) labels.push_back(label);
  }
  if (std::ssize(labels) > count) {
    std::ranges::nth_element(labels, labels.begin() + count, std::greater(),
                             [&](std::int32_t label) { return logits[label]; });
    labels.resize(count);
  }
  return labels;
}

}  // namespace asr
