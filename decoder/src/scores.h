#pragma once

// Helpers for the searches. Here `logits` are those of one frame, with the blank as the last class.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "asr/core/check.h"
#include "asr/decoder/path.h"
#include "asr/decoder/search_options.h"

namespace asr {

/// It keeps several running maxima, so that the compiler can vectorise it.
inline float largest_logit(std::span<const float> logits) {
  std::array<float, 16> peaks{};
  peaks.fill(logits[0]);
  for (; logits.size() >= peaks.size(); logits = logits.subspan(peaks.size())) {
    for (std::size_t i = 0; i < peaks.size(); ++i) peaks[i] = std::max(peaks[i], logits[i]);
  }
  for (const float logit : logits) peaks[0] = std::max(peaks[0], logit);
  return std::ranges::max(peaks);
}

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
    require_number(std::ranges::all_of(logits, is_number) ? largest_logit(logits) : impossible);
}

inline std::int32_t best_class(std::span<const float> logits) {
  const auto best = std::ranges::find(logits, largest_logit(logits));
  return best == logits.end() ? 0 : static_cast<std::int32_t>(best - logits.begin());
}

/// Returns the log-sum-exp of the logits. Subtracting it from a logit gives a log-probability.
inline double log_normalizer(std::span<const float> logits) {
  const float largest = largest_logit(logits);
  double sum = 0;
  // Most of a large vocabulary is too unlikely to change the sum, and its exponentials would take the time.
  for (const float logit : logits) {
    if (!(logit < largest - 30)) sum += std::exp(logit - largest);
  }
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
