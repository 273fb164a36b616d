// As planted_faults.cu, for the rules of tensor cores and asynchronous copies.

#include <vector>

#include "cuda/libraries.h"
#include "cuda/mma_tiles.cuh"
#include "cuda/product.h"
#include "simulated_gpu/card.h"
#include "simulated_gpu/planted_faults.h"

namespace asr::kernels::cuda {
namespace {

enum class Slip : std::uint8_t {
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

constexpr int product_depth = 12;  // the tile's other columns are to be zeros
constexpr int product_stride = 16;

// One warp's part of a product of one tile, by hand: c [16, 8] = a [16, 12] times the first 8 rows of a.
__global__ void tile_product_kernel(const __nv_bfloat16* a, float* c, Slip slip) {
  const int lane = lane_number();
  const SharedTile<64> tile(0);
  const auto when = [=](Slip planted, int amount) { return slip == planted ? amount : 0; };
  const int bytes = lane < 16 || slip == Slip::missing_zeros ? 16 : 2 * (product_depth - 8);
  const auto copy = [&] {
    ptx::copy_async(
        tile.chunk(lane % 16, lane / 16) + when(Slip::misaligned_target, 8) +
            when(Slip::target_outside, SharedTile<64>::bytes),
        a + (Index{lane % 16} * product_stride) + (Index{8} * (lane / 16)) + when(Slip::misaligned_source, 4),
        bytes + when(Slip::long_source, 16));
  };
  copy();
  if (slip != Slip::early_read) ptx::wait_for_copies();
  __syncwarp();
  if (slip == Slip::early_reuse) copy();

  const char* row = slip == Slip::bank_conflict ? tile.chunk(0, 0) + (Index{lane % 16} * 128)
                                                : tile.chunk(lane % 16, lane / 16);
  const ptx::Registers left =
      ptx::ldmatrix(row + when(Slip::misaligned_row, 4) + when(Slip::row_outside, SharedTile<64>::bytes));
  std::array<float, 4> sums{};
  if (slip == Slip::swapped_operands) {
    ptx::mma(sums, left, left[2], left[0]);
  } else if (slip != Slip::divergent_mma || lane < 16) {
    ptx::mma(sums, left, left[0], left[2]);
  }
  for (int i = 0; i < 4; ++i) c[(fragment_row(i / 2) * 8) + fragment_column(0) + (i % 2)] = sums[i];
  ptx::wait_for_copies();
  if (slip == Slip::pending_copy) copy();
}

bool tile_product(Gpu& gpu, Slip slip) {
  const auto element = [](int row, int column) {
    return static_cast<float>(((row * 7) + (column * 3)) % 11);
  };
  std::vector<BFloat16> a(std::size_t{17} * product_stride);
  std::vector<float> expected(std::size_t{16} * 8);
  for (int i = 0; i < 17 * product_stride; ++i)
    a[i] = BFloat16::from(element(i / product_stride, i % product_stride));
  for (int i = 0; i < 16 * 8 * product_depth; ++i)
    expected[i / product_depth] +=
        element(i / product_depth / 8, i % product_depth) * element(i / product_depth % 8, i % product_depth);
  const Tensor operand = Tensor::from_host(gpu.context(), {std::ssize(a)}, a);
  const Tensor c = gpu.scratch({16, 8});
  launch_kernel(gpu, tile_product_kernel, {{}, 1, warp_size, SharedTile<64>::bytes},
                static_cast<const __nv_bfloat16*>(operand.raw()), c.data(), slip);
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
  const auto slipping = [](Slip slip) {
    return [=](Gpu& gpu, bool faulty) { return tile_product(gpu, faulty ? slip : Slip::none); };
  };
  const auto old_code = [](Gpu& gpu, bool faulty) {
    sim::card().newest_code = faulty ? 75 : 80;
    return tile_product(gpu, Slip::none);
  };
  return {{"swapped-operands", slipping(Slip::swapped_operands)},
          {"divergent-mma", slipping(Slip::divergent_mma)},
          {"misaligned-row", slipping(Slip::misaligned_row)},
          {"row-outside", slipping(Slip::row_outside)},
          {"bank-conflict", slipping(Slip::bank_conflict)},
          {"misaligned-source", slipping(Slip::misaligned_source)},
          {"misaligned-target", slipping(Slip::misaligned_target)},
          {"target-outside", slipping(Slip::target_outside)},
          {"long-source", slipping(Slip::long_source)},
          {"early-read", slipping(Slip::early_read)},
          {"early-reuse", slipping(Slip::early_reuse)},
          {"missing-zeros", slipping(Slip::missing_zeros)},
          {"pending-copy", slipping(Slip::pending_copy)},
          {"old-code", old_code},
          {"shared-memory-unasked",
           [](Gpu& gpu, bool faulty) { return launch_with_shared_memory(gpu, 49, !faulty); }},
          {"shared-memory-beyond-card",
           [](Gpu& gpu, bool faulty) { return launch_with_shared_memory(gpu, faulty ? 228 : 227, true); }},

          {"narrow-sums", narrow_sums}};
}

}  // namespace asr::kernels::cuda
