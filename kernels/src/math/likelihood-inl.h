// Helpers that the CTC and transducer losses share. Include it after exp-inl.h; see README.md.

/// alpha * beta / likelihood: the posterior probability that the alignment passes through a state or arc.
ASR_MATH Real posterior(Wide before, Wide after, Wide likelihood) {
  return narrow({before.mantissa * after.mantissa / likelihood.mantissa,
                 before.exponent + after.exponent - likelihood.exponent});
}

ASR_MATH double negative_log(float mantissa, float exponent) {
  return 0 - (std::log(double{mantissa}) + (std::numbers::ln2 * exponent));
}

/// An utterance's loss, from the results of its forward and backward recursions of `steps` steps. It is +inf
/// if the likelihood is zero or too small for an exact exponent, and NaN if the two results disagree.
ASR_MATH float checked_loss(double forward_loss, double backward_loss, Index steps) {
  constexpr double largest_loss = 1e7;
  if (forward_loss > largest_loss) return std::numeric_limits<float>::infinity();
  const double tolerance = 1e-4 + (1e-6 * static_cast<double>(steps));
  const double gap = forward_loss - backward_loss;
  return gap <= tolerance && -gap <= tolerance ? static_cast<float>(forward_loss)
                                               : std::numeric_limits<float>::quiet_NaN();
}
