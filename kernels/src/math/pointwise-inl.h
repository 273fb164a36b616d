// What the pointwise kernel chooses between. Needs activations-inl.h and asr/kernels/pointwise.h; see
// README.md.

struct Identity {
  ASR_MATH static Real value(Real x) { return x; }
  ASR_MATH static Real slope(Real /*x*/) { return 1.0F; }
};

/// On the host.
template <class Body>
void with_functor(Activation function, const Body& body, float ceiling = usual_ceiling) {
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

/// One frame's dropout mask. Needs asr/core/random.h.
struct FrameMask {
  ASR_MATH FrameMask(const DropoutMask& mask, Index utterance, Index time)
      : rate(mask.rate),
        key(rate > 0 ? Random(mask.key).fork(mask.utterances[utterance]).fork(time).key() : 0) {}

  /// x / (1 - rate) in a kept column and 0 in a dropped one, by two multiply-xorshift rounds.
  ASR_MATH Real apply(Real x, Word column) const {
    if (rate == 0) return x;
    Word hash = column + static_cast<std::uint32_t>(key);
    hash = (hash ^ shift_right<16>(hash)) * 0x7FEB352DU;
    hash = hash ^ static_cast<std::uint32_t>(key >> 32U);
    hash = (hash ^ shift_right<15>(hash)) * 0x846CA68BU;
    return x * select(to_real(shift_right<8>(hash)) < rate * 0x1p24F, 0.0F, 1 / (1 - rate));
  }

  float rate;
  std::uint64_t key;
};
