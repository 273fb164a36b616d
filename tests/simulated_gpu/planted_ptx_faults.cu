// Planted faults like those of planted_faults.cu, for tensor-core instructions and asynchronous copies.

#include <vector>

#include "cuda/libraries.h"
#include "cuda/matmul.h"
#include "cuda/mma_tiles.cuh"
#include "simulated_gpu/card.h"
#include "simulated_gpu/planted_faults.h"

namespace asr::kernels::cuda {
namespace {

enum class PtxFault : std::uint8_t {
  none,
  swapped_operands,
  divergent_mma,
  misaligned_row,
  row_outside,
  bank_conflict,
  misaligned_source,
  misaligned_target,
  target_outside,
  long_source,
  early_read,
  early_reuse,
  missing_zeros,
  pending_copy
};

constexpr int matmul_depth = 12;  // the tile's other columns must be zero-filled
constexpr int matmul_stride = 16;

// One warp's tensor-core multiplication of a single tile: c [16, 8] = a [16, 12] times the transpose of a's
// first 8 rows.
__global__ void tile_matmul_kernel(const __nv_bfloat16* a, float* c, PtxFault fault) {
  const int lane = lane_number();
  const SharedTile<64> tile(0);
  const auto when = [=](PtxFault planted, int amount) { return fault == planted ? amount : 0; };
  const int bytes = lane < 16 || fault == PtxFault::missing_zeros ? 16 : 2 * (matmul_depth - 8);
  const auto copy = [&] {
    ptx::copy_async(tile.chunk(lane % 16, lane / 16) + when(PtxFault::misaligned_target, 8) +
                        when(PtxFault::target_outside, SharedTile<64>::bytes),
                    a + (Index{lane % 16} * matmul_stride) + (Index{8} * (lane / 16)) +
                        when(PtxFault::misaligned_source, 4),
                    bytes + when(PtxFault::long_source, 16));
  };
  copy();
  if (fault != PtxFault::early_read) ptx::wait_for_copies();
  __syncwarp();
  if (fault == PtxFault::early_reuse) copy();

  const char* row = fault == PtxFault::bank_conflict ? tile.chunk(0, 0) + (Index{lane % 16} * 128)
                                                     : tile.chunk(lane % 16, lane / 16);
  const ptx::Registers left = ptx::ldmatrix(row + when(PtxFault::misaligned_row, 4) +
                                            when(PtxFault::row_outside, SharedTile<64>::bytes));
  std::array<float, 4> sums{};
  if (fault == PtxFault::swapped_operands) {
    ptx::mma(sums, left, left[2], left[0]);
  } else if (fault != PtxFault::divergent_mma || lane < 16) {
    ptx::mma(sums, left, left[0], left[2]);
  }
  for (int i = 0; i < 4; ++i) c[(fragment_row(i / 2) * 8) + fragment_column(0) + (i % 2)] = sums[i];
  ptx::wait_for_copies();
  if (fault == PtxFault::pending_copy) copy();
}

bool tile_matmul(Gpu& gpu, PtxFault fault) {
  const auto element = [](int row, int column) {
    return static_cast<float>(((row * 7) + (column * 3)) % 11);
  };
  std::vector<BFloat16> a(std::size_t{17} * matmul_stride);
  std::vector<float> expected(std::size_t{16} * 8);
  for (int i = 0; i < 17 * matmul_stride; ++i)
    a[i] = BFloat16::from(element(i / matmul_stride, i % matmul_stride));
  for (int i = 0; i < 16 * 8 * matmul_depth; ++i)
    expected[i / matmul_depth] +=
        element(i / matmul_depth / 8, i % matmul_depth) * element(i / matmul_depth % 8, i % matmul_depth);
  const Tensor operand = Tensor::from_host(gpu.context(), {std::ssize(a)}, a);
  const Tensor c = gpu.scratch({16, 8});
  launch_kernel(gpu, tile_matmul_kernel, {{}, 1, warp_size, SharedTile<64>::bytes},
                static_cast<const __nv_bfloat16*>(operand.raw()), c.data(), fault);
  return c.to_host(gpu.context()) == expected;
}

__global__ void copy_kernel(const float* from, float* to) { to[threadIdx.x] = from[threadIdx.x]; }

bool launch_with_shared_memory(Gpu& gpu, std::size_t kib, bool ask) {
  const Tensor values = Tensor::zeros(gpu.context(), {block_size});
  if (ask) {
    launch_kernel(gpu, copy_kernel, {{}, 1, block_size, kib << 10U}, values.data(), values.data());
  } else {
    const cudaLaunchConfig_t config{1, block_size, kib << 10U, gpu.stream(), nullptr, 0};
    cudaLaunchKernelEx(&config, copy_kernel, values.data(), values.data());
  }
  gpu.context().synchronize();
  return true;
}

bool narrow_sums(Gpu& gpu, bool faulty) {
  if (faulty) cublas().cublasSetMathMode(gpu.cublas_handle(), CUBLAS_DEFAULT_MATH);
  const Tensor a = Tensor::zeros(gpu.context(), {8, 8}, DType::bf16);
  multiply(gpu, matrix(a, 8, 8), matrix(a, 8, 8), gpu.scratch({8, 8}, DType::bf16));
  return true;
}

}  // namespace

Trials ptx_trials() {
  const auto with_fault = [](PtxFault fault) {
    return [=](Gpu& gpu, bool faulty) { return tile_matmul(gpu, faulty ? fault : PtxFault::none); };
  };
  const auto old_code = [](Gpu& gpu, bool faulty) {
    sim::card().newest_code = faulty ? 75 : 80;
    return tile_matmul(gpu, PtxFault::none);
  };
  return {{"swapped-operands", with_fault(PtxFault::swapped_operands)},
          {"divergent-mma", with_fault(PtxFault::divergent_mma)},
          {"misaligned-row", with_fault(PtxFault::misaligned_row)},
          {"row-outside", with_fault(PtxFault::row_outside)},
          {"bank-conflict", with_fault(PtxFault::bank_conflict)},
          {"misaligned-source", with_fault(PtxFault::misaligned_source)},
          {"misaligned-target", with_fault(PtxFault::misaligned_target)},
          {"target-outside", with_fault(PtxFault::target_outside)},
          {"long-source", with_fault(PtxFault::long_source)},
          {"early-read", with_fault(PtxFault::early_read)},
          {"early-reuse", with_fault(PtxFault::early_reuse)},
          {"missing-zeros", with_fault(PtxFault::missing_zeros)},
          {"pending-copy", with_fault(PtxFault::pending_copy)},
          {"old-code", old_code},
          {"shared-memory-unasked",
           [](Gpu& gpu, bool faulty) { return launch_with_shared_memory(gpu, 49, !faulty); }},
          {"shared-memory-beyond-card",
           [](Gpu& gpu, bool faulty) { return launch_with_shared_memory(gpu, faulty ? 228 : 227, true); }},

          {"narrow-sums", narrow_sums}};
}

}  // namespace asr::kernels::cuda
