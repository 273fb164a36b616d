// One step of CTC's lattice. Needs exp-inl.h; see README.md.

/// A label and the blank that a sweep meets just before it.
struct CtcPair {
  Wide blank;
  Wide label;
};

/// The mass that arrives at a pair, before this frame's emission, from the last frame's `pair` and the label
/// `behind` it. The label behind may skip the blank unless the two labels are the same (`repeats` > 0):
///   blank' = blank + behind
///   label' = label + blank + (repeats ? 0 : behind)
/// The backward sweep is the same with both axes reversed.
ASR_MATH CtcPair ctc_arrivals(CtcPair pair, Wide behind, Real repeats) {
  const Wide blank = pair.blank + behind;
  const auto barred = repeats > 0.0F;
  return {blank, pair.label + Wide{select(barred, pair.blank.mantissa, blank.mantissa),
                                   select(barred, pair.blank.exponent, blank.exponent)}};
}

/// An utterance's loss, from what the two sweeps found: +inf if it is beyond exact exponents, as zero is, and
/// NaN if they disagree.
ASR_MATH float ctc_verdict(double forward_loss, double backward_loss, Index frames) {
  constexpr double largest_loss = 1e7;
  if (forward_loss > largest_loss) return std::numeric_limits<float>::infinity();
  const double tolerance = 1e-4 + (1e-6 * static_cast<double>(frames));
  const double gap = forward_loss - backward_loss;
  return gap <= tolerance && -gap <= tolerance ? static_cast<float>(forward_loss)
                                               : std::numeric_limits<float>::quiet_NaN();
}
