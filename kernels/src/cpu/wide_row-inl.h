// Include this inside a kernel's per-target Highway namespace, after simd-inl.h.

/// A row of extended-range (`Wide`) numbers, stored as an array of mantissas and an array of exponents.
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
