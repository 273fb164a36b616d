#pragma once

#include <map>
#include <memory>
#include <typeindex>

#include "asr/core/cuda_runtime.h"
#include "asr/core/tensor.h"
#include "asr/kernels/launch.h"

struct cublasContext;
struct cudnnContext;

namespace asr::kernels::cuda {

/// The CUDA back end's state in a Context. Everything runs on the context's one stream, so a scratch tensor
/// may be freed as soon as the work that uses it is queued.
class Gpu {
 public:
  explicit Gpu(Context& ctx);

  Context& context() const { return ctx_; }
  cudaStream_t stream() const { return stream_; }
  cublasContext* cublas_handle() const { return cublas_.get(); }
  cudnnContext* cudnn_handle() const { return cudnn_.get(); }

  std::size_t total_memory() const { return total_memory_; }

  /// The matmul precision in use; never `Precision::automatic`.
  Precision precision() const { return precision_; }
  DType operand_type() const { return precision_ == Precision::bf16 ? DType::bf16 : DType::f32; }

  Tensor scratch(const Shape& shape, DType type = DType::f32) const {
    return Tensor::empty(ctx_, shape, type);
  }
  /// Scratch memory for a library call. For 0 bytes the tensor is undefined, and its pointer null.
  Tensor workspace(std::size_t bytes) const;

  /// The context's cache of this type, created on first use.
  template <class Cache>
  Cache& cache() {
    std::shared_ptr<void>& slot = caches_[typeid(Cache)];
    if (!slot) slot = std::make_shared<Cache>();
    return *static_cast<Cache*>(slot.get());
  }

 private:
  Context& ctx_;
  cudaStream_t stream_;
  std::size_t total_memory_;
  Precision precision_;
  std::shared_ptr<void> cublas_workspace_;
  std::shared_ptr<cublasContext> cublas_;
  std::shared_ptr<cudnnContext> cudnn_;
  std::map<std::type_index, std::shared_ptr<void>> caches_;
};

/// Whether the current GPU can run this build's kernels.
cudaError_t probe_kernels();

/// Converts a size to the int that cuBLAS and cuDNN take. Throws OutOfMemory from 2^31 on, so that the caller
/// splits the batch.
int extent(Index count);

}  // namespace asr::kernels::cuda
