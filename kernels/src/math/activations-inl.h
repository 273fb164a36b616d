// Pointwise functions and their slopes. Needs exp-inl.h; see README.md. Each passes a NaN on, so that a fault
// reaches the loss instead of being rectified away.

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
  ASR_MATH static Real value(Real x) { return 1.0F / (1.0F + exp(0.0F - x)); }
  ASR_MATH static Real slope_at_value(Real y) { return y * (1.0F - y); }
  ASR_MATH static Real slope(Real x) { return slope_at_value(value(x)); }
};

struct Tanh {
  ASR_MATH static Real value(Real x) { return 1.0F - (2.0F / (1.0F + exp(x + x))); }
  ASR_MATH static Real slope_at_value(Real y) { return 1.0F - (y * y); }
  ASR_MATH static Real slope(Real x) { return slope_at_value(value(x)); }
};
