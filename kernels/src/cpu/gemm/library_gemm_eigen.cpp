// GEMM through Eigen instead of oneDNN, for builds that must be small. It uses only the instruction set that
// the compiler targets, and so runs several times slower.

#define EIGEN_DONT_PARALLELIZE

#include <fmt/format.h>

#include <Eigen/Core>

#include "asr/core/units.h"
#include "cpu/gemm/library_gemm.h"

namespace asr::kernels::cpu {

std::string gemm_library_name() {
  return fmt::format("Eigen {}.{}.{}", EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION);
}

bool has_avx512() { return false; }
bool has_bf16_gemm() { return false; }
bool has_own_gemm(DType /*operand*/) { return false; }
bool library_has_exact_int8() { return false; }
bool library_has_faster_int8() { return false; }

PanelLayout::PanelLayout(DType operand, Index depth, Index columns)
    : panel_width(columns),
      word_rows(round_up<Index>(divide_up<Index>(depth, operand == DType::bf16 ? 2 : 1), 16)) {}

struct LibraryGemm::Cache {};

LibraryGemm::LibraryGemm() = default;
LibraryGemm::LibraryGemm(LibraryGemm&&) noexcept = default;
LibraryGemm& LibraryGemm::operator=(LibraryGemm&&) noexcept = default;
LibraryGemm::~LibraryGemm() = default;

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
void LibraryGemm::multiply(const Problem& problem, const void* a, const void* b, void* c) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::Map<const Matrix> left(static_cast<const float*>(a), problem.rows, problem.depth);
  const Eigen::Map<const Matrix> right(static_cast<const float*>(b), problem.depth, problem.columns);
  Eigen::Map<Matrix> result(static_cast<float*>(c), problem.rows, problem.columns);
  if (!problem.accumulate) result.setZero();
  result.noalias() += left * right;
}

}  // namespace asr::kernels::cpu
