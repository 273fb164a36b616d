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
