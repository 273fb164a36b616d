#include "cpu/int8/matrix.h"

#ifdef __x86_64__
#include <cpuid.h>

namespace asr::kernels::cpu {

bool has_avx512_vnni() { return __builtin_cpu_supports("avx512vnni"); }

// Not every compiler's __builtin_cpu_supports knows this one.
bool has_avx_vnni() {
  static const bool has = [] {
    unsigned eax = 0;
    unsigned unused = 0;
    return __get_cpuid_count(7, 1, &eax, &unused, &unused, &unused) != 0 && (eax & (1U << 4U)) != 0;
  }();
  return has;
}

}  // namespace asr::kernels::cpu
#endif
