// The register tile of every int8 kernel. Include matrix.h first, and this inside a kernel's per-target
// Highway namespace, after simd-inl.h. Each instruction set gives the same exact sums.

using Sums = hn::Vec<Integers>;

/// Adds the dot product of four unsigned and four signed bytes to each lane, by way of 16-bit lanes. x86's
/// vpmaddubsw would take fewer instructions, but it saturates.
struct WideningDot {
  static constexpr int max_rows = 4;
  static constexpr int max_vectors = 2;

#if HWY_TARGET == HWY_SCALAR
  HWY_INLINE static Sums as_unsigned(Sums words) { return words; }
  HWY_INLINE static Sums as_signed(Sums words) { return words; }
  HWY_INLINE static void add(Sums& sums, Sums left, Sums right) {
    const auto a = std::bit_cast<std::array<std::uint8_t, 4>>(hn::GetLane(left));
    const auto b = std::bit_cast<std::array<std::int8_t, 4>>(hn::GetLane(right));
    sums = hn::Add(sums, hn::Set(Integers(), (a[0] * b[0]) + (a[1] * b[1]) + (a[2] * b[2]) + (a[3] * b[3])));
  }
#else
  using Shorts = hn::Repartition<std::int16_t, Integers>;
  struct Bytes {
    hn::Vec<Shorts> even;
    hn::Vec<Shorts> odd;
  };

  HWY_INLINE static Bytes as_unsigned(Sums words) {
    const auto pairs = hn::BitCast(hn::RebindToUnsigned<Shorts>(), words);
    return {hn::And(hn::BitCast(Shorts(), words), hn::Set(Shorts(), 0xFF)),
            hn::BitCast(Shorts(), hn::ShiftRight<8>(pairs))};
  }
  HWY_INLINE static Bytes as_signed(Sums words) {
    const auto pairs = hn::BitCast(Shorts(), words);
    return {hn::ShiftRight<8>(hn::ShiftLeft<8>(pairs)), hn::ShiftRight<8>(pairs)};
  }
  HWY_INLINE static void add(Sums& sums, const Bytes& left, const Bytes& right) {
    Sums second = hn::Zero(Integers());
    Sums first = hn::ReorderWidenMulAccumulate(Integers(), left.even, right.even, second, second);
    first = hn::ReorderWidenMulAccumulate(Integers(), left.odd, right.odd, first, second);
    sums = hn::Add(sums, hn::RearrangeToOddPlusEven(first, second));
  }
#endif
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
/// The same in one instruction. It is assembly, since some processors with VNNI lack the rest of Highway's
/// target for it.
struct VnniDot {
  static constexpr int max_rows = 6;
  static constexpr int max_vectors = lanes == 16 ? 4 : 2;

  HWY_INLINE static Sums as_unsigned(Sums words) { return words; }
  HWY_INLINE static Sums as_signed(Sums words) { return words; }
  HWY_INLINE static void add(Sums& sums, Sums left, Sums right) {
    auto total = sums.raw;
#if HWY_TARGET <= HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(left.raw), "v"(right.raw));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(total) : "x"(left.raw), "x"(right.raw));
#endif
    sums.raw = total;
  }
};

/// Calls `body` with the fastest dot product that the processor has.
HWY_INLINE void with_dot(const auto& body) {
  if (lanes == 16 ? cpu::has_avx512_vnni() : cpu::has_avx_vnni()) {
    body(VnniDot());
  } else {
    body(WideningDot());
  }
}
#else
HWY_INLINE void with_dot(const auto& body) { body(WideningDot()); }
#endif

/// A matrix of words whose elements are broadcast, one at a time.
struct BroadcastWords {
  const std::int32_t* data;
  Index row_stride;
  Index word_stride;
};

/// Which operand of a tile holds unsigned bytes. The other is signed.
enum class UnsignedSide : std::uint8_t { broadcast, vectors };

template <int rows, int vectors>
using SumTile = std::array<std::array<Sums, vectors>, rows>;

/// sums += a b, over `words` words of depth. `each_word` is called at each, to prefetch.
template <class Dot, UnsignedSide side, int rows, int vectors>
HWY_INLINE void add_products(BroadcastWords a, const std::int32_t* b, Index b_stride, Index words,
                             SumTile<rows, vectors>& sums, auto each_word) {
  constexpr bool is_left_unsigned = side == UnsignedSide::broadcast;
#pragma GCC unroll 4
  for (Index word = 0; word < words; ++word, a.data += a.word_stride, b += b_stride) {
    each_word();
    std::array<decltype(Dot::as_signed(Sums())), vectors> right;
#pragma GCC unroll 4
    for (int j = 0; j < vectors; ++j) {
      const Sums loaded = hn::LoadU(Integers(), b + (j * lanes));
      right[j] = is_left_unsigned ? Dot::as_signed(loaded) : Dot::as_unsigned(loaded);
    }
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i) {
      const Sums loaded = hn::Set(Integers(), a.data[i * a.row_stride]);
      const auto left = is_left_unsigned ? Dot::as_unsigned(loaded) : Dot::as_signed(loaded);
#pragma GCC unroll 4
      for (int j = 0; j < vectors; ++j)
        Dot::add(sums[i][j], is_left_unsigned ? left : right[j], is_left_unsigned ? right[j] : left);
    }
  }
}

/// Calls `body(row, vector)` for each place in a tile. The loops are unrolled, which keeps it in registers.
template <int rows, int vectors>
HWY_INLINE void for_each_sum(const auto& body) {
#pragma GCC unroll 8
  for (int i = 0; i < rows; ++i) {
#pragma GCC unroll 4
    for (int j = 0; j < vectors; ++j) body(i, j);
  }
}

HWY_INLINE Real to_real(Sums sums) { return hn::ConvertTo(Floats(), sums); }
