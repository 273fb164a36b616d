// The log-sum-exp of a row of logits. Include it inside a kernel's per-target Highway namespace, after
// simd-inl.h.

/// A log-sum-exp, kept as two terms. Adding them would round away the tiny log-probability of a class whose
/// probability is close to 1.
struct Normalizer {
  float largest;
  float log_sum;  // NaN if the row holds NaN or +inf

  HWY_INLINE Real log_probability(Real logit) const { return (logit - largest) - log_sum; }
};

HWY_INLINE float largest_of(const float* logits, Index width) {
  const Real lowest = std::numeric_limits<float>::lowest();
  Real peaks = lowest;
  for_each_vector(width, [&](auto at) HWY_ATTR { peaks = max(peaks, at.or_else(at.load(logits), lowest)); });
  return max_of_lanes(peaks);
}

HWY_INLINE Normalizer normalizer_of(const float* logits, Index width) {
  const float largest = largest_of(logits, width);
  const float sum = sum_over(width, [&](auto at) HWY_ATTR {
    __builtin_prefetch(logits + width + at.column, 0, 2);  // the next row, as this loop is compute-bound
    return bounded_exp(at.load(logits) - largest);
  });
  return {largest, std::log(sum)};
}
