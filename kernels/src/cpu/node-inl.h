// Converts a transducer lattice node's logits to arc log-probabilities, and computes their gradient. Include
// it inside a kernel's per-target Highway namespace, after softmax-inl.h.

HWY_INLINE Arcs score_node(const Lattices& lattices, Node node, const float* logits, Index classes,
                           float* saved_normalizer) {
  const auto [largest, log_sum] = normalizer_of(logits, classes);
  saved_normalizer[0] = largest;
  saved_normalizer[1] = log_sum;
  const Index label = lattices.label_of(node);
  return {(logits[lattices.blank] - largest) - log_sum,
          label >= 0 ? (logits[label] - largest) - log_sum : wide_zero_exponent};
}

/// Writes the gradient of a node's logits to `dlogits`, or adds it if `accumulate`. `dlogits` may alias
/// `logits`.
template <bool accumulate>
HWY_INLINE void differentiate_node(const Lattices& lattices, Node node, Arcs weights, const float* logits,
                                   Index classes, const float* saved_normalizer, float* dlogits) {
  const Normalizer normalizer{saved_normalizer[0], saved_normalizer[1]};
  for_each_vector(classes, [=](auto at) HWY_ATTR {
    const Real share =
        bounded_exp(normalizer.log_probability(at.load(logits))) * (weights.blank + weights.label);
    at.store(dlogits, accumulate ? at.load(dlogits) + share : share);
  });
  dlogits[lattices.blank] -= weights.blank;
  if (const Index label = lattices.label_of(node); label >= 0) dlogits[label] -= weights.label;
}

/// Stores the log-softmax of a node's duration logits. Does nothing for an RNN-T.
HWY_INLINE void score_durations(const NodeDurations& durations, Index index, const float* logits) {
  if (durations.count == 0) return;
  const Normalizer normalizer = normalizer_of(logits, durations.count);
  for (Index i = 0; i < durations.count; ++i)
    durations.of(index)[i] = (logits[i] - normalizer.largest) - normalizer.log_sum;
}

/// Writes the gradient of a node's duration logits to `dlogits`, or adds it if `accumulate`.
template <bool accumulate>
HWY_INLINE void differentiate_durations(const Upstream& upstream, Index index, Node node, float* dlogits) {
  for (Index i = 0; i < upstream.ddurations.count; ++i) {
    const float share = upstream.dlosses[node.utterance] * upstream.ddurations.of(index)[i];
    dlogits[i] = accumulate ? dlogits[i] + share : share;
  }
}
