// An f32 GEMM for matrices that fit in cache, and whose shapes vary too much for oneDNN to generate code for
// each. Include it inside a kernel's per-target Highway namespace, after simd-inl.h.

/// The left operand of a small GEMM. Its elements are read one at a time, so transposing only swaps the
/// strides.
struct LeftOperand {
  const float* data;
  Index rows;
  Index depth;
  Index row_stride;
  Index depth_stride = 1;

  LeftOperand transposed() const { return {data, depth, rows, depth_stride, row_stride}; }
};

// The register tile: as many accumulators as fit beside one row of the right operand.
constexpr int register_rows = 6;
constexpr int register_vectors = lanes >= 16 ? 4 : 2;

template <int vectors>
using Accumulators = std::array<hn::Vec<Floats>, vectors>;

template <int vectors>
HWY_INLINE void write_accumulators(const Accumulators<vectors>& sums, bool accumulate, float* row) {
  for (int j = 0; j < vectors; ++j) {
    const Whole at{j * lanes};
    at.store(row, accumulate ? at.load(row) + sums[j] : Real(sums[j]));
  }
}

template <int vectors>
HWY_NOINLINE void multiply_strip(const LeftOperand& a, const float* b, Index b_stride, Index columns,
                                 bool accumulate, float* c) {
  for (Index first = 0; first < a.rows; first += register_rows) {
    std::array<const float*, register_rows> left{};
    std::array<Accumulators<vectors>, register_rows> sums{};
    for (int i = 0; i < register_rows; ++i)
      left[i] = a.data + (std::min(first + i, a.rows - 1) * a.row_stride);
    for (Index k = 0; k < a.depth; ++k) {
      Accumulators<vectors> right;
      for (int j = 0; j < vectors; ++j) right[j] = Whole{j * lanes}.load(b + (k * b_stride)).v;
#pragma GCC unroll 6
      for (int i = 0; i < register_rows; ++i) {
        const Real factor = left[i][k * a.depth_stride];
        for (int j = 0; j < vectors; ++j) sums[i][j] = mul_add(factor, right[j], sums[i][j]).v;
      }
    }
#pragma GCC unroll 6
    for (int i = 0; i < register_rows; ++i) {
      if (first + i < a.rows) write_accumulators<vectors>(sums[i], accumulate, c + ((first + i) * columns));
    }
  }
}

/// c = a b, or c += a b. c is contiguous, and `columns` is a multiple of the SIMD width.
HWY_INLINE void multiply_small(const cpu::Team& team, const LeftOperand& a, const float* b, Index b_stride,
                               Index columns, bool accumulate, float* c) {
  const auto timed = team.time_matmul(a.rows, a.depth, columns);
  for (Index column = 0; column < columns; column += register_vectors * lanes) {
    const auto strip =
        std::array{multiply_strip<1>, multiply_strip<2>, multiply_strip<std::min(3, register_vectors)>,
                   multiply_strip<register_vectors>}[std::min<Index>((columns - column) / lanes, 4) - 1];
    strip(a, b + column, b_stride, columns, accumulate, c + column);
  }
}

/// The same product, for a contiguous b.
HWY_INLINE void multiply_small(const cpu::Team& team, const LeftOperand& a, const float* b, Index columns,
                               bool accumulate, float* c) {
  multiply_small(team, a, b, columns, columns, accumulate, c);
}
