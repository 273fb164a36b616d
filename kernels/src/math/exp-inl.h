// The exponential function, and an extended-range type for probabilities that would underflow a float.
// Include it after <numbers>; see README.md.

/// An extended-range float, mantissa * 2^exponent, used instead of log space. It keeps a float's relative
/// precision at any magnitude, whereas a logarithm's absolute error grows with its size, and addition needs
/// no exp or log. The exponent is a whole number, exact up to 2^24.
struct Wide {
  Real mantissa;
  Real exponent;
};

/// A Wide represents zero as 2^wide_zero_exponent, which keeps infinities out of the arithmetic.
constexpr float wide_zero_exponent = -1e25F;

/// Range reduction for exp: x - n ln 2, with ln 2 split in two parts so that the first product is exact.
ASR_MATH Real reduce_range(Real x, Real n) {
  return mul_add(n, 2.12194440e-4F, mul_add(n, -0.693359375F, x));
}

/// The Taylor series of e^r, for |r| up to ln(2) / 2.
ASR_MATH Real exp_series(Real r) {
  Real series = mul_add(r, 1.0F / 5040, 1.0F / 720);
  series = mul_add(series, r, 1.0F / 120);
  series = mul_add(series, r, 1.0F / 24);
  series = mul_add(series, r, 1.0F / 6);
  series = mul_add(series, r, 0.5F);
  series = mul_add(series, r, 1.0F);
  return mul_add(series, r, 1.0F);
}

/// e^x as an extended-range Wide, for x <= 88. The mantissa is within [0.7, 1.42].
ASR_MATH Wide wide_exp(Real x) {
  x = max(x, wide_zero_exponent);
  const Real n = nearest(x * std::numbers::log2e_v<float>);
  // The clamp matters only when x is so large that the range reduction has no significant digits left.
  return {exp_series(min(max(reduce_range(x, n), -0.5F), 0.5F)), n};
}

/// Converts a Wide to a float. Values below a float's range become zero.
ASR_MATH Real narrow(Wide x) { return x.mantissa * power_of_two(max(x.exponent, -127.0F)); }

/// e^x for x <= 88, such as a log-probability. NaN stays NaN, which min and max would not ensure.
ASR_MATH Real bounded_exp(Real x) {
  const Real n = nearest(x * std::numbers::log2e_v<float>);
  return select(x < -87.0F, 0.0F, exp_series(reduce_range(x, n)) * power_of_two(n));
}

/// e^x for any x. The result saturates at e^88.
ASR_MATH Real exp(Real x) { return select(x > 88.0F, 1.65163625e38F, bounded_exp(x)); }

/// The sum's mantissa is not normalised; the next multiplication does that.
ASR_MATH Wide operator+(Wide a, Wide b) {
  const Real exponent = max(a.exponent, b.exponent);
  return {narrow({a.mantissa, a.exponent - exponent}) + narrow({b.mantissa, b.exponent - exponent}),
          exponent};
}

ASR_MATH Wide operator*(Wide a, Wide b) {
  const Real product = a.mantissa * b.mantissa;
  return {mantissa_of(product), a.exponent + b.exponent + exponent_of(product)};
}
