#include "simulated_gpu/ptx.h"

#include <bit>
#include <cstring>

#include "simulated_gpu/card.h"
#include "simulated_gpu/fragments.h"
#include "simulated_gpu/threads.h"
#include "simulated_gpu/traffic.h"

namespace asr::kernels::cuda::ptx {
namespace {

using sim::demand;

constexpr int warp_lanes = 32;
constexpr std::size_t chunk_bytes = 16;

void demand_sm80() {
  demand(sim::code_architecture() >= 80, "bf16 mma and cp.async need code for compute capability 8.0");
}

void demand_aligned(const void* address, const char* fault) {
  demand(reinterpret_cast<std::uintptr_t>(address) % chunk_bytes == 0, fault);
}

struct MmaOperands {
  std::array<std::uint16_t, 8> a;
  std::array<std::uint16_t, 4> b;
  std::array<float, 4> c;
};

float widened(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

// Emulates mma; real hardware sums in another order. Sanitizers are off, since the indices are all in range
// and attention's tests spend their time here.
[[gnu::no_sanitize("address", "undefined")]] void multiply(void* const* records) {
  float a[16][16];   // NOLINT(modernize-avoid-c-arrays): std::array's checks would not be inlined here
  float b[16][8];    // NOLINT(modernize-avoid-c-arrays)
  float c[16][8]{};  // NOLINT(modernize-avoid-c-arrays)
  for (int lane = 0; lane < warp_lanes; ++lane) {
    const auto& own = *static_cast<const MmaOperands*>(records[lane]);
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i)
      a[sim::fragment_a(lane, i).row][sim::fragment_a(lane, i).column] = widened(own.a[i]);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i)
      b[sim::fragment_b(lane, i).row][sim::fragment_b(lane, i).column] = widened(own.b[i]);
  }
  for (int row = 0; row < 16; ++row) {
    for (int k = 0; k < 16; ++k) {
#pragma omp simd
      for (int column = 0; column < 8; ++column) c[row][column] += a[row][k] * b[k][column];
    }
  }
  for (int lane = 0; lane < warp_lanes; ++lane) {
    auto& own = *static_cast<MmaOperands*>(records[lane]);
    for (int i = 0; i < 4; ++i) own.c[i] += c[sim::fragment_c(lane, i).row][sim::fragment_c(lane, i).column];
  }
}

struct MatrixLoad {
  const std::uint16_t* row;
  std::array<std::uint16_t, 8> elements;
};

template <bool transposed>
void load_matrices(void* const* records) {
  const auto load_of = [&](int lane) -> MatrixLoad& { return *static_cast<MatrixLoad*>(records[lane]); };
  // Shared memory serves 128 bytes at once, so each group of eight rows must lie in different banks.
  for (int first = 0; first < warp_lanes; first += 8) {
    unsigned banks = 0;
    for (int lane = first; lane < first + 8; ++lane)
      banks |= 1U << (reinterpret_cast<std::uintptr_t>(load_of(lane).row) / chunk_bytes % 8);
    demand(banks == 0xFFU, "ldmatrix: a bank conflict");
  }
  for (int lane = 0; lane < warp_lanes; ++lane) {
    for (int i = 0; i < 8; ++i) {
      const auto [row, column] = sim::loaded_element(lane, i, transposed);
      load_of(lane).elements[i] = load_of(row).row[column];
    }
  }
}

template <bool transposed>
Registers load(const void* row, int line) {
  demand(sim::in_shared_memory(row, chunk_bytes), "ldmatrix: a row is outside the block's shared memory");
  demand_aligned(row, "ldmatrix: a row is misaligned");
  MatrixLoad own{static_cast<const std::uint16_t*>(row)};
  sim::meet_in_warp(&own, load_matrices<transposed>, line);
  return std::bit_cast<Registers>(own.elements);
}

}  // namespace

void mma(std::array<float, 4>& c, const Registers& a, std::uint32_t b0, std::uint32_t b1, int line) {
  demand_sm80();
  MmaOperands own{std::bit_cast<decltype(own.a)>(a), std::bit_cast<decltype(own.b)>(std::array{b0, b1}), c};
  sim::meet_in_warp(&own, multiply, line);
  c = own.c;
}

Registers ldmatrix(const void* row, int line) { return load<false>(row, line); }
Registers ldmatrix_transposed(const void* row, int line) { return load<true>(row, line); }

void copy_async(void* shared, const void* global, unsigned bytes) {
  demand_sm80();
  demand(sim::in_shared_memory(shared, chunk_bytes),
         "cp.async: the target is outside the block's shared memory");
  demand_aligned(shared, "cp.async: the target is misaligned");
  demand_aligned(global, "cp.async: the source is misaligned");
  demand(bytes <= chunk_bytes, "cp.async: the source is longer than the target");
  std::memset(shared, 0xFF, chunk_bytes);
  sim::count_read(global, bytes);
  sim::pending_copies().push_back({shared, global, bytes});
}

void wait_for_copies() {
  for (const auto& [shared, global, bytes] : sim::pending_copies()) {
    std::memset(shared, 0, chunk_bytes);
    if (bytes > 0) std::memcpy(shared, global, bytes);
  }
  sim::pending_copies().clear();
}

}  // namespace asr::kernels::cuda::ptx
