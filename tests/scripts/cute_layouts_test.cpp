// Compares the simulated GPU's fragment layouts with those of CuTe, NVIDIA's own description of the
// instructions. tests/scripts/tensor_cores_test.sh builds it.

#include <cstdio>
#include <cute/tensor.hpp>

#include "simulated_gpu/fragments.h"

namespace {

using asr::sim::Coordinate;

int compared = 0;
int differing = 0;

void compare(const char* name, int lane, int i, Coordinate ours, Coordinate theirs) {
  ++compared;
  if (ours.row == theirs.row && ours.column == theirs.column) return;
  ++differing;
  std::printf("%s, lane %d, element %d: (%d, %d), but CuTe has (%d, %d)\n", name, lane, i, ours.row,
              ours.column, theirs.row, theirs.column);
}

// CuTe numbers A as (m, k), B as (n, k) and C as (m, n), with the first index fastest.
void compare_mma(int lane) {
  using Mma = cute::MMA_Traits<cute::SM80_16x8x16_F32BF16BF16F32_TN>;
  for (int i = 0; i < 8; ++i) {
    const int a = Mma::ALayout()(lane, i);
    compare("A", lane, i, asr::sim::fragment_a(lane, i), {a % 16, a / 16});
  }
  for (int i = 0; i < 4; ++i) {
    const int b = Mma::BLayout()(lane, i);
    const int c = Mma::CLayout()(lane, i);
    compare("B", lane, i, asr::sim::fragment_b(lane, i), {b / 8, b % 8});
    compare("C", lane, i, asr::sim::fragment_c(lane, i), {c % 16, c / 16});
  }
}

// CuTe describes ldmatrix bit by bit: it maps each bit of a lane's result to a bit of some lane's source row.
template <class Instruction>
void compare_load(const char* name, int lane, bool transposed) {
  using Copy = cute::Copy_Traits<Instruction>;
  for (int i = 0; i < 8; ++i) {
    const int bit = typename Copy::DstLayout()(lane, 16 * i);
    Coordinate source{-1, -1};
    for (int each = 0; each < 32 * 8; ++each) {
      if (typename Copy::SrcLayout()(each / 8, 16 * (each % 8)) == bit) source = {each / 8, each % 8};
    }
    compare(name, lane, i, asr::sim::loaded_element(lane, i, transposed), source);
  }
}

}  // namespace

int main() {
  for (int lane = 0; lane < 32; ++lane) {
    compare_mma(lane);
    compare_load<cute::SM75_U32x4_LDSM_N>("ldmatrix", lane, false);
    compare_load<cute::SM75_U16x8_LDSM_T>("ldmatrix.trans", lane, true);
  }
  std::printf("%d of %d fragment entries equal CuTe's\n", compared - differing, compared);
  return differing == 0 ? 0 : 1;
}
