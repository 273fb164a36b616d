// Included inside a kernel's per-target namespace, after simd-inl.h.

/// A row of Wide numbers, as two arrays.
struct WideRow {
  float* mantissas;
  float* exponents;

  HWY_INLINE Wide load(Index slot) const {
    return {Whole{slot}.load(mantissas), Whole{slot}.load(exponents)};
  }
  HWY_INLINE Wide broadcast(Index slot) const { return {mantissas[slot], exponents[slot]}; }
  HWY_INLINE void store(Index slot, Wide x) const {
    Whole{slot}.store(mantissas, x.mantissa);
    Whole{slot}.store(exponents, x.exponent);
  }
};
