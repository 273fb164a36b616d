// The cheap joint's arcs. Needs exp-inl.h and asr/kernels/pruning.h; see README.md.

/// A node's two rows of logits, and what each is shifted by.
struct CheapNode {
  const float* acoustic;
  const float* linguistic;
  float acoustic_peak;
  float linguistic_peak;

  /// `label` is -1 if there is none, and `sum` the product of the rows' exps. NaN in it stays.
  ASR_MATH Arcs arcs(Index blank, Index label, float sum) const {
    const float log_sum = std::log(sum < CheapJoint::least_sum ? CheapJoint::least_sum : sum);
    const auto of = [&](Index k) {
      return (acoustic[k] - acoustic_peak) + (linguistic[k] - linguistic_peak) - log_sum;
    };
    return {of(blank), label >= 0 ? of(label) : wide_zero_exponent};
  }
};

/// What a node's softmax term is weighted by, in the gradient of either side's exps.
ASR_MATH float softmax_weight(Arcs weights, float sum) {
  return sum < CheapJoint::least_sum ? 0 : (weights.blank + weights.label) / sum;
}
