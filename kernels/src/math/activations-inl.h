// Activation functions and their derivatives (`slope`). Include it after exp-inl.h; see README.md. Each
// propagates NaN, so that a numerical fault reaches the loss instead of being clamped away.

struct Relu {
  ASR_MATH static Real value(Real x) { return select(x < 0.0F, 0.0F, x); }
  ASR_MATH static Real slope(Real x) { return select(x > 0.0F, 1.0F, 0.0F); }
};

struct ClippedRelu {
  float ceiling;
  ASR_MATH Real value(Real x) const { return select(x > ceiling, ceiling, Relu::value(x)); }
  ASR_MATH Real slope(Real x) const { return select(x < ceiling, Relu::slope(x), 0.0F); }
};

struct Sigmoid {
  ASR_MATH static Real value(Real x) { return reciprocal(1.0F + exp(0.0F - x)); }
  ASR_MATH static Real slope_at_value(Real y) { return y * (1.0F - y); }
  ASR_MATH static Real slope(Real x) { return slope_at_value(value(x)); }
};

struct Tanh {
  ASR_MATH static Real value(Real x) { return 1.0F - (2.0F * reciprocal(1.0F + exp(x + x))); }
  ASR_MATH static Real slope_at_value(Real y) { return 1.0F - (y * y); }
  ASR_MATH static Real slope(Real x) { return slope_at_value(value(x)); }
};

struct Silu {
  ASR_MATH static Real value(Real x) { return x * Sigmoid::value(x); }
  ASR_MATH static Real slope(Real x) {
    const Real gate = Sigmoid::value(x);
    return mul_add(x, Sigmoid::slope_at_value(gate), gate);
  }
};

/// The exact GELU, x times the standard normal CDF, not the tanh approximation.
struct Gelu {
  ASR_MATH static Real value(Real x) { return x * distribution(x, bell(x)); }
  ASR_MATH static Real slope(Real x) {
    constexpr float peak_density = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
    const Real height = bell(x);
    return mul_add(x * peak_density, height, distribution(x, height));
  }

 private:
  ASR_MATH static Real bell(Real x) { return bounded_exp(x * x * -0.5F); }
  // The standard normal CDF, by Abramowitz and Stegun's formula 26.2.17, which is within 7.5e-8.
  ASR_MATH static Real distribution(Real x, Real height) {
    const Real t = reciprocal(mul_add(max(x, 0.0F - x), 0.2316419F, 1.0F));
    Real series = mul_add(t, 0.530702714F, -0.726576013F);
    series = mul_add(series, t, 0.710706871F);
    series = mul_add(series, t, -0.142248368F);
    series = mul_add(series, t, 0.127414796F);
    const Real tail = series * t * height;
    return select(x < 0.0F, tail, 1.0F - tail);
  }
};
