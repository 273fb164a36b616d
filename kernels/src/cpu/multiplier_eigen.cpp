// Products without oneDNN, for builds that must be small. They use only the instructions that the compiler
// was told of, and so run several times slower.

#define EIGEN_DONT_PARALLELIZE

#include <fmt/format.h>

#include <Eigen/Core>

#include "asr/core/units.h"
#include "cpu/multiplier.h"

namespace asr::kernels::cpu {

std::string product_library() {
  return fmt::format("Eigen {}.{}.{}", EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION);
}

bool has_avx512() { return false; }
bool has_bf16_products() { return false; }
bool has_own_products(DType /*operand*/) { return false; }

PanelLayout::PanelLayout(DType operand, Index depth, Index columns)
    : panel_width(columns),
      word_rows(round_up<Index>(divide_up<Index>(depth, operand == DType::bf16 ? 2 : 1), 16)) {}

struct Multiplier::Cache {};

Multiplier::Multiplier(DType operand) : operand_(operand) {}
Multiplier::Multiplier(Multiplier&&) noexcept = default;
Multiplier& Multiplier::operator=(Multiplier&&) noexcept = default;
Multiplier::~Multiplier() = default;

// NOLINTNEXTLINE(readability-convert-member-functions-to-static, readability-non-const-parameter)
void Multiplier::multiply(const Product& product, const void* a, const void* b, float* c) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::Map<const Matrix> left(static_cast<const float*>(a), product.rows, product.depth);
  const Eigen::Map<const Matrix> right(static_cast<const float*>(b), product.depth, product.columns);
  Eigen::Map<Matrix> result(c, product.rows, product.columns);
  if (!product.accumulate) result.setZero();
  result.noalias() += left * right;
}

}  // namespace asr::kernels::cpu
