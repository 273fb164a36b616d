#include "cpu/gemm/avx512_rounding.h"

#include <array>
#include <bit>
#include <cstdint>

#ifdef __x86_64__
#include <immintrin.h>
#define ASR_AVX512 __attribute__((target("avx512f,avx512bw,avx512bf16")))
#else
#define ASR_AVX512
#endif

namespace asr::kernels::avx512 {

// NOLINTBEGIN(portability-simd-intrinsics)

ASR_AVX512 void round_row(const float* values, Index width, BFloat16* rounded) {
  Index done = 0;
#ifdef __x86_64__
  for (; done + 32 <= width; done += 32) {
    const __m512bh halves =
        _mm512_cvtne2ps_pbh(_mm512_loadu_ps(values + done + 16), _mm512_loadu_ps(values + done));
    _mm512_storeu_si512(rounded + done, reinterpret_cast<__m512i>(halves));
  }
#endif
  for (; done < width; ++done) rounded[done] = BFloat16::from(values[done]);
}

ASR_AVX512 void round_and_pair_rows(const float* even, const float* odd, Index width, float* words) {
  Index done = 0;
#ifdef __x86_64__
  static constexpr auto interleaving = [] {
    std::array<std::uint16_t, 32> sources{};
    for (std::size_t i = 0; i < sources.size(); ++i) sources[i] = (i / 2) + (i % 2 * 16);
    return sources;
  }();
  const __m512i order = _mm512_loadu_si512(interleaving.data());
  for (; done + 16 <= width; done += 16) {
    const __m512bh halves = _mm512_cvtne2ps_pbh(_mm512_loadu_ps(odd + done), _mm512_loadu_ps(even + done));
    _mm512_storeu_si512(words + done, _mm512_permutexvar_epi16(order, reinterpret_cast<__m512i>(halves)));
  }
#endif
  for (; done < width; ++done)
    words[done] = std::bit_cast<float>(std::array{BFloat16::from(even[done]), BFloat16::from(odd[done])});
}

// NOLINTEND(portability-simd-intrinsics)

}  // namespace asr::kernels::avx512
