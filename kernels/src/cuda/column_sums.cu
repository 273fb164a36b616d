#include "cuda/column_sums.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

struct SumEntry {
  const float* partial;
  float* total;
  int rows;
  int stride;
  int width;
  unsigned end_block;  // one past this entry's last thread block
};

// As many entries as fit in a kernel's 4 KiB of arguments.
using SumTable = std::array<SumEntry, 120>;

// Totals the partial sums. Each thread block takes 32 columns of one table entry.
__global__ void __launch_bounds__(block_size) total_sums_kernel(const __grid_constant__ SumTable table) {
  int index = 0;
  while (table[index].end_block <= blockIdx.x) ++index;
  const SumEntry& entry = table[index];
  const Index column = (Index{entry.end_block - 1 - blockIdx.x} * warp_size) + threadIdx.x;
  Pack<1> sum{};
  const int rows = column < entry.width ? entry.rows : 0;
#pragma unroll 8
  for (auto row = static_cast<int>(threadIdx.y); row < rows; row += int{rows_in_flight})
    sum = sum + Place<1>{(Index{row} * entry.stride) + column}.load(entry.partial);
  sum = sum_along_y(sum);
  if (threadIdx.y == 0 && column < entry.width) Place<1>{column}.add(entry.total, sum);
}

// Batches the sums into launches. A new launch starts when the table is full, or when a destination repeats,
// as a shared parameter's does.
void total_sums(const Gpu& gpu, std::span<const PartialSums> sums) {
  while (!sums.empty()) {
    SumTable table{};
    Launch launch{{}, 0, {warp_size, rows_in_flight}, sizeof(float) * block_size};
    std::size_t count = 0;
    for (; count < std::min(sums.size(), table.size()); ++count) {
      const PartialSums& own = sums[count];
      if (std::ranges::count(sums.first(count), own.total, &PartialSums::total) > 0) break;
      launch.grid.x += blocks_for(own.width, warp_size);
      launch.cost.bytes += 4 * own.width * (own.rows + 2);
      table[count] = {own.storage.data() + own.offset,
                      own.total,
                      extent(own.rows),
                      extent(own.stride),
                      extent(own.width),
                      launch.grid.x};
    }
    launch_kernel(gpu, total_sums_kernel, launch, table);
    sums = sums.subspan(count);
  }
}

}  // namespace

void submit_sums(const Gpu& gpu, const PendingSums& sums, PendingSums* pending) {
  PendingSums at_once;
  std::ranges::copy_if(sums, std::back_inserter(pending != nullptr ? *pending : at_once),
                       [](const PartialSums& each) { return each.total != nullptr; });
  total_sums(gpu, at_once);
}

}  // namespace cuda

void run(cuda::Gpu& gpu, const TotalSums& args) { cuda::total_sums(gpu, args.sums); }

}  // namespace asr::kernels
