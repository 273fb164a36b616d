// Arc log-probabilities under pruned RNN-T's trivial joiner. Include it after exp-inl.h and
// asr/kernels/pruning.h; see README.md.

/// A lattice node's acoustic and linguistic logits, and the maximum that is subtracted from each.
struct CheapNode {
  const float* acoustic;
  const float* linguistic;
  float acoustic_peak;
  float linguistic_peak;

  /// The log-probabilities of the node's two arcs. `label` is -1 if there is none. `sum` is the dot product
  /// of the two rows' exponentials; NaN in it propagates.
  ASR_MATH Arcs arcs(Index blank, Index label, float sum) const {
    const float log_sum = std::log(sum < CheapJoint::least_sum ? CheapJoint::least_sum : sum);
    const auto of = [&](Index k) {
      return (acoustic[k] - acoustic_peak) + (linguistic[k] - linguistic_peak) - log_sum;
    };
    return {of(blank), label >= 0 ? of(label) : wide_zero_exponent};
  }
};

/// The coefficient of a node's softmax term in the gradient of either side's exponentials.
ASR_MATH float softmax_weight(Arcs weights, float sum) {
  return sum < CheapJoint::least_sum ? 0 : (weights.blank + weights.label) / sum;
}
