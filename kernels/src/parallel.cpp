#include "asr/kernels/parallel.h"

#include <exception>

namespace asr::kernels {

void parallel_for(int threads, Index count, FunctionRef<void(Index)> body) {
  std::exception_ptr failure;
  Index failed_at = count;
  // Always asks for all the threads: OpenMP ends those that a smaller team leaves out, and must restart them
  // later.
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (count > 1)
  for (Index i = 0; i < count; ++i) {
    try {
      body(i);
    } catch (...) {
#pragma omp critical(asr_parallel_failure)
      if (i < failed_at) {
        failed_at = i;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace asr::kernels
