// One step of the CTC recursion. Include it after exp-inl.h; see README.md.

/// Two adjacent CTC states: a label, and the blank just before it in the direction of the recursion.
struct CtcPair {
  Wide blank;
  Wide label;
};

/// The probability that arrives at a pair of states, before this frame's emission, from the previous frame's
/// `pair` and the label `behind` it. That label may skip the blank unless the two labels are the same
/// (`repeats` > 0):
///   blank' = blank + behind
///   label' = label + blank + (repeats ? 0 : behind)
/// The backward recursion is the same with both axes reversed.
ASR_MATH CtcPair ctc_arrivals(CtcPair pair, Wide behind, Real repeats) {
  const Wide blank = pair.blank + behind;
  const auto barred = repeats > 0.0F;
  return {blank, pair.label + Wide{select(barred, pair.blank.mantissa, blank.mantissa),
                                   select(barred, pair.blank.exponent, blank.exponent)}};
}
