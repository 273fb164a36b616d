// Dropout masks and the choice of activation function for the pointwise kernel. Include it after
// activations-inl.h and asr/kernels/pointwise.h; see README.md.

struct Identity {
  ASR_MATH static Real value(Real x) { return x; }
  ASR_MATH static Real slope(Real /*x*/) { return 1.0F; }
};

template <class Body>
ASR_MATH void with_functor(Activation function, const Body& body, float ceiling = usual_ceiling) {
  switch (function) {
    case Activation::none: body(Identity{}); break;
    case Activation::relu: body(Relu{}); break;
    case Activation::clipped_relu: body(ClippedRelu{ceiling}); break;
    case Activation::tanh: body(Tanh{}); break;
    case Activation::sigmoid: body(Sigmoid{}); break;
    case Activation::gelu: body(Gelu{}); break;
    case Activation::silu: body(Silu{}); break;
  }
}

/// The counter-based random number generator for dropout: two multiply-xorshift rounds under a 64-bit key.
/// Only its high bits are well mixed.
ASR_MATH Word dropout_hash(Word counter, std::uint64_t key) {
  Word hash = counter + static_cast<std::uint32_t>(key);
  hash = (hash ^ shift_right<16>(hash)) * 0x7FEB352DU;
  hash = hash ^ static_cast<std::uint32_t>(key >> 32U);
  return (hash ^ shift_right<15>(hash)) * 0x846CA68BU;
}

/// Inverted dropout: 0 if the hash is in the lowest `rate` of its range, and otherwise x / (1 - rate).
ASR_MATH Real drop_by_hash(Real x, Word hash, float rate) {
  return x * select(to_real(shift_right<8>(hash)) < rate * 0x1p24F, 0.0F, 1 / (1 - rate));
}

/// One frame's dropout mask. Needs asr/core/random.h.
struct FrameMask {
  ASR_MATH FrameMask(const DropoutMask& mask, Index utterance, Index time)
      : rate(mask.rate),
        key(rate > 0 ? Random(mask.key).fork(mask.utterances[utterance]).fork(time).key() : 0) {}

  ASR_MATH Real apply(Real x, Word column) const {
    return rate == 0 ? x : drop_by_hash(x, dropout_hash(column, key), rate);
  }

  float rate;
  std::uint64_t key;
};

/// The dropout mask for one head's attention weights. On tensor cores a hash costs more than a weight's
/// multiplications, so each hash serves two keys, 8 apart. The second key uses the hash times 2^32 / golden
/// ratio (Fibonacci hashing), which spreads such pairs evenly over the unit square.
struct AttentionDropout {
  static constexpr std::uint32_t second_factor = 0x9E3779B9U;

  ASR_MATH AttentionDropout(const DropoutMask& mask, Index utterance, Index head)
      : rate(mask.rate),
        seed(rate > 0 ? Random(mask.key).fork(mask.utterances[utterance]).fork(head).key() : 0) {}

  /// The hash for the first of two keys that share one.
  ASR_MATH Word hash(Word query, Word key) const { return dropout_hash((query * 0x9E3779B1U) + key, seed); }

  ASR_MATH Real apply(Real x, Word query, Word key) const {
    if (rate == 0) return x;
    const Word second = key & 8U;
    return drop_by_hash(x, hash(query, key ^ second) * ((second * (second_factor / 8)) + 1U), rate);
  }

  float rate;
  std::uint64_t seed;
};
