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

namespace {

// The permutation that interleaves 16 values from `first` on with 16 values from `second` on.
constexpr std::array<std::uint16_t, 32> interleaving(std::size_t first, std::size_t second) {
  std::array<std::uint16_t, 32> sources{};
  for (std::size_t i = 0; i < sources.size(); ++i) sources[i] = (i / 2) + (i % 2 == 0 ? first : second);
  return sources;
}

}  // namespace

ASR_AVX512 void pair_rows(const BFloat16* even, const BFloat16* odd, Index width, float* words) {
  Index done = 0;
#ifdef __x86_64__
  static constexpr std::array orders{interleaving(0, 32), interleaving(16, 48)};
  for (; done + 32 <= width; done += 32) {
    const __m512i evens = _mm512_loadu_si512(even + done);
    const __m512i odds = _mm512_loadu_si512(odd + done);
    _mm512_storeu_si512(words + done,
                        _mm512_permutex2var_epi16(evens, _mm512_loadu_si512(orders[0].data()), odds));
    _mm512_storeu_si512(words + done + 16,
                        _mm512_permutex2var_epi16(evens, _mm512_loadu_si512(orders[1].data()), odds));
  }
#endif
  for (; done < width; ++done) words[done] = std::bit_cast<float>(std::array{even[done], odd[done]});
}

ASR_AVX512 void round_and_pair_rows(const float* even, const float* odd, Index width, float* words) {
  Index done = 0;
#ifdef __x86_64__
  static constexpr auto sources = interleaving(0, 16);
  const __m512i order = _mm512_loadu_si512(sources.data());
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
