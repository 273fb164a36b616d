#pragma once

// All the inline PTX. The simulated GPU has its own version of each function, in tests/simulated_gpu/ptx.h.
// The PTX ISA's sections on mma.m16n8k16, ldmatrix and cp.async define the operands.

#ifndef ASR_SIMULATED_KERNELS

#include <array>
#include <cstdint>

// Before sm_80 there is no bf16 mma and no cp.async. The host never launches such a kernel there.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define ASR_FROM_SM80(...) __VA_ARGS__
#else
#define ASR_FROM_SM80(...) __trap()
#endif

namespace asr::kernels::cuda::ptx {

/// Each register holds two bf16 values, the first in its low half.
using Registers = std::array<std::uint32_t, 4>;

__device__ inline std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

/// c [16, 8] += a [16, 16] b [16, 8], across a warp.
__device__ inline void mma([[maybe_unused]] std::array<float, 4>& c, [[maybe_unused]] const Registers& a,
                           [[maybe_unused]] std::uint32_t b0, [[maybe_unused]] std::uint32_t b1) {
  ASR_FROM_SM80(asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : "+f"(c[0]),
      "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1)));
}

/// Loads four 8 x 8 matrices from shared memory, across a warp. Lane 8 j + r gives row r of matrix j.
__device__ inline Registers ldmatrix(const void* row) {
  Registers r;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(shared_address(row))
               : "memory");
  return r;
}

/// Like `ldmatrix`, but transposes each 8 x 8 matrix.
__device__ inline Registers ldmatrix_transposed(const void* row) {
  Registers r;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(shared_address(row))
               : "memory");
  return r;
}

/// cp.async: starts copying 16 bytes to shared memory, `bytes` of them from global memory and the rest zeros.
/// Both addresses must be 16-byte aligned.
__device__ inline void copy_async([[maybe_unused]] void* shared, [[maybe_unused]] const void* global,
                                  [[maybe_unused]] unsigned bytes) {
  ASR_FROM_SM80(asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" : : "r"(shared_address(shared)),
                             "l"(__cvta_generic_to_global(global)), "r"(bytes) : "memory"));
}

/// Waits for this thread's asynchronous copies. Other threads see them only after a barrier.
__device__ inline void wait_for_copies() { ASR_FROM_SM80(asm volatile("cp.async.wait_all;" :: : "memory")); }

/// The hardware's approximate 2^x and 1 / x, within 2 ulp. Subnormal numbers become 0.
__device__ inline float exp2(float x) {
  float y;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

__device__ inline float reciprocal(float x) {
  float y;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

}  // namespace asr::kernels::cuda::ptx

#undef ASR_FROM_SM80

#endif
