#include <cublas_v2.h>

#include <algorithm>
#include <memory>

#include "simulated_gpu/arrays.h"
#include "simulated_gpu/card.h"
#include "simulated_gpu/memory.h"
#include "simulated_gpu/stand_ins.h"

struct cublasContext : asr::sim::Handle {  // NOLINT(readability-identifier-naming): cuBLAS's name
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
};

namespace asr::sim {
namespace {

cublasStatus_t create(cublasHandle_t* made) {
  auto handle = std::make_unique<cublasContext>();
  if (!handle->take_memory(8 * mib)) return CUBLAS_STATUS_ALLOC_FAILED;
  *made = handle.release();
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t destroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set_stream(cublasHandle_t handle, cudaStream_t stream) {
  handle->set_stream(stream);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set_math_mode(cublasHandle_t handle, cublasMath_t math) {
  handle->math = math;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t set_workspace(cublasHandle_t /*handle*/, void* workspace, std::size_t bytes) {
  demand_on_device(workspace, bytes, "cuBLAS's workspace");
  demand(reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0, "cuBLAS's workspace is misaligned");
  return CUBLAS_STATUS_SUCCESS;
}

// A column-major cuBLAS operand, `rows` by `columns` after any transposition.
class Matrix {
 public:
  Matrix(const void* data, int rows, int columns, int leading, bool transposed, Format format,
         const char* name)
      : rows_(rows), columns_(columns), leading_(leading), transposed_(transposed) {
    demand(leading >= (transposed ? columns : rows), "cublasGemmEx: a leading dimension is too small");
    demand(leading == (transposed ? columns : rows), "cublasGemmEx: only dense matrices are simulated");
    array = {data, offset(rows - 1, columns - 1) + 1, format, name, Array::element_bytes(format)};
  }

  std::size_t offset(std::size_t row, std::size_t column) const {
    return transposed_ ? column + (row * leading_) : row + (column * leading_);
  }

  // The values as a contiguous column-major matrix, transposed if that was asked for.
  Doubles read() const { return transposed_ ? transposed(array.read(), columns_, rows_) : array.read(); }

  Array array;

 private:
  std::size_t rows_;
  std::size_t columns_;
  std::size_t leading_;
  bool transposed_;
};

cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n,
                    int k, const void* alpha, const void* a_data, cudaDataType a_type, int lda,
                    const void* b_data, cudaDataType b_type, int ldb, const void* beta, void* c_data,
                    cudaDataType c_type, int ldc, cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  demand(m > 0 && n > 0 && k > 0, "cublasGemmEx: an empty product");
  demand(a_type == b_type && (a_type == CUDA_R_32F || a_type == CUDA_R_16BF) &&
             (c_type == CUDA_R_32F || c_type == a_type),
         "cublasGemmEx: these types do not go together");
  demand(compute == CUBLAS_COMPUTE_32F || (compute == CUBLAS_COMPUTE_32F_FAST_TF32 && a_type == CUDA_R_32F),
         "cublasGemmEx: the compute type does not suit the operands");
  demand(algorithm == CUBLAS_GEMM_DEFAULT && ldc == m,
         "cublasGemmEx: only dense results by the default algorithm are simulated");
  demand(c_type == CUDA_R_32F || handle->math == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION,
         "cublasGemmEx: this math mode lets it sum a bf16 result in bf16");
  demand(c_data != a_data && c_data != b_data, "cublasGemmEx: the result overlaps an operand");
  const Format format =
      a_type == CUDA_R_16BF ? Format::bf16 : f32_format(compute == CUBLAS_COMPUTE_32F_FAST_TF32);
  const Matrix a(a_data, m, k, lda, op_a != CUBLAS_OP_N, format, "cublasGemmEx's A");
  const Matrix b(b_data, k, n, ldb, op_b != CUBLAS_OP_N, format, "cublasGemmEx's B");
  const Matrix c(c_data, m, n, ldc, false, c_type == CUDA_R_16BF ? Format::bf16 : Format::f32,
                 "cublasGemmEx's C");
  const float kept = *static_cast<const float*>(beta);
  const double bytes = a.array.bytes() + b.array.bytes() + ((kept != 0 ? 2 : 1) * c.array.bytes());
  handle->launch(matmul_work(bytes, 2.0 * m * n * k, format), [=, scale = *static_cast<const float*>(alpha)] {
    c.array.blend(multiply(a.read(), b.read(), m, n, k), scale, kept);
  });
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

StandIns cublas_stand_ins() {
  static_assert(requires { static_cast<decltype(&gemm)>(::cublasGemmEx); });  // C++ has a second overload
  return {ASR_STAND_IN(cublasCreate_v2, create),
          ASR_STAND_IN(cublasDestroy_v2, destroy),
          ASR_STAND_IN(cublasSetStream_v2, set_stream),
          ASR_STAND_IN(cublasSetMathMode, set_math_mode),
          ASR_STAND_IN(cublasSetWorkspace_v2, set_workspace),
          {"cublasGemmEx", reinterpret_cast<void*>(gemm)}};
}

}  // namespace asr::sim
