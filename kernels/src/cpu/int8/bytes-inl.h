// Rotates floats, rounds them to bytes, and packs those four to a word. Include it inside a kernel's
// per-target Highway namespace, after simd-inl.h.

/// Adding this to a float in [0, 255] leaves the nearest whole number in its low byte.
constexpr float byte_rounder = 0x1p23F;
/// Flips bytes between signed values and values plus 128.
constexpr std::uint32_t sign_bits = 0x80808080U;

/// `rounded(i)` gives the value of each word's byte i, plus `byte_rounder`.
HWY_INLINE Word pack_bytes(const auto& rounded) {
  return (bits_of(rounded(0)) & 0xFFU) ^ hn::ShiftLeft<8>(bits_of(rounded(1)).v) ^
         hn::ShiftLeft<16>(bits_of(rounded(2)).v) ^ hn::ShiftLeft<24>(bits_of(rounded(3)).v);
}

HWY_INLINE void store_words(Word words, std::int32_t* to) {
  hn::StoreU(hn::BitCast(Integers(), words.v), Integers(), to);
}

// The rotation mixes channels that are this far apart, so that it needs no shuffle on any instruction set.
constexpr Index mixed_stride = 16;

// An orthonormal Walsh-Hadamard transform of each set of `points` channels in a block. Magnitudes are
// compared as integers, among which NaN is the largest.
template <int points>
HWY_INLINE void rotate_block(const float* from, float* to, hn::Vec<Integers>& largest) {
  const float norm = 1 / std::sqrt(float{points});
  for (Index column = 0; column < mixed_stride; column += lanes) {
    std::array<hn::Vec<Floats>, points> x;
#pragma GCC unroll 16
    for (int i = 0; i < points; ++i) x[i] = (Whole{column}.load(from + (i * mixed_stride)) * norm).v;
#pragma GCC unroll 4
    for (int distance = 1; distance < points; distance *= 2) {
#pragma GCC unroll 16
      for (int i = 0; i < points; ++i) {
        if ((i & distance) != 0) continue;
        const auto sum = hn::Add(x[i], x[i + distance]);
        x[i + distance] = hn::Sub(x[i], x[i + distance]);
        x[i] = sum;
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < points; ++i) {
      Whole{column}.store(to + (i * mixed_stride), x[i]);
      largest = hn::Max(largest, hn::BitCast(Integers(), hn::Abs(x[i])));
    }
  }
}

HWY_INLINE float largest_lane(hn::Vec<Integers> magnitudes) {
  return std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(Integers(), magnitudes)));
}

HWY_INLINE float inverse_scale(float largest) { return 127 / std::max(largest, 1e-30F); }

// Writes 64 values as 16 words. Word j has the values j, j + 16, j + 32 and j + 48, each plus 128.
HWY_INLINE void round_group(const float* values, Real inverse, std::int32_t* words) {
  for (Index column = 0; column < mixed_stride; column += lanes) {
    const auto rounded = [=](int byte) HWY_ATTR {
      return (Whole{column}.load(values + (byte * mixed_stride)) * inverse) + (byte_rounder + 128);
    };
    store_words(pack_bytes(rounded), words + column);
  }
}

// -128 times the sum of each column's signed bytes.
HWY_INLINE void write_corrections(const std::int32_t* panel, Index words, std::int32_t* corrections) {
  for (Index column = 0; column < Int8Layout::panel_width; column += lanes) {
    auto sum = hn::Zero(Integers());
    for (Index word = 0; word < words; ++word) {
      const auto four = hn::LoadU(Integers(), panel + (word * Int8Layout::panel_width) + column);
      sum = hn::Add(hn::Add(sum, hn::ShiftRight<24>(four)), hn::ShiftRight<24>(hn::ShiftLeft<8>(four)));
      sum = hn::Add(hn::Add(sum, hn::ShiftRight<24>(hn::ShiftLeft<16>(four))),
                    hn::ShiftRight<24>(hn::ShiftLeft<24>(four)));
    }
    hn::StoreU(hn::ShiftLeft<7>(hn::Neg(sum)), Integers(), corrections + column);
  }
}
