#include <algorithm>

#include "asr/core/check.h"
#include "asr/core/context_access.h"
#include "asr/core/gpus.h"
#include "asr/core/pool.h"
#include "cuda/uploader.h"

namespace asr {
namespace {

// The simulated GPU fills freed blocks with NaN, so that reading freed or unwritten memory fails the tests.
constexpr bool poison_free_blocks = ASR_GPU_IS_SIMULATED;

// CUDA's current device is per thread, and one thread may use several contexts, so each method selects its
// device first.
class GpuMemory final : public Memory {
 public:
  explicit GpuMemory(int index) : index_(index) {}
  GpuMemory(const GpuMemory&) = delete;
  GpuMemory& operator=(const GpuMemory&) = delete;
  ~GpuMemory() override { finish_quietly(); }

  cudaStream_t stream() const { return stream_.get(); }

  // Some headroom is kept free, because cuBLAS and cuDNN load kernels and allocate memory outside the pool as
  // late as the first use of each kernel.
  MemoryFigures figures() override {
    select();
    MemoryFigures figures;
    require_cuda(cudaMemGetInfo(&figures.free, &figures.total), "read the GPU's free memory");
    figures.headroom = std::min(std::size_t{1} << 30U, figures.total / 8);
    return figures;
  }

  void* allocate(std::size_t bytes) override {
    if (bytes > figures().usable()) return nullptr;
    void* data = nullptr;
    const cudaError_t status = cudaMalloc(&data, bytes);
    if (status != cudaErrorMemoryAllocation) {
      require_cuda(status, "reserve memory on the GPU");
      return data;
    }
    cudaGetLastError();
    return nullptr;
  }

  void release(void* data) override {
    finish_quietly();
    cudaFree(data);
  }

  void commit(void* /*data*/, std::size_t /*bytes*/) override {}

  void retire(void* data, std::size_t bytes) override {
    if (poison_free_blocks && cudaSetDevice(index_) == cudaSuccess)
      cudaMemsetAsync(data, 0xFF, bytes, stream());
  }

  void upload(void* device, const void* host, std::size_t bytes) override {
    select();
    uploader_.upload(static_cast<std::byte*>(device), static_cast<const std::byte*>(host), bytes);
  }

  std::shared_ptr<void> pin(std::size_t bytes) override {
    select();
    void* data = nullptr;
    if (bytes > 0 && cudaMallocHost(&data, bytes) == cudaSuccess) return {data, cudaFreeHost};
    cudaGetLastError();
    return nullptr;
  }

  std::unique_ptr<Transfer> start_upload(void* device, const void* pinned, std::size_t bytes) override {
    select();
    return uploader_.start_direct(index_, device, pinned, bytes);
  }

  void download(void* host, const void* device, std::size_t bytes) override {
    transfer(host, device, bytes, cudaMemcpyDeviceToHost);
    synchronize();
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    if (to != from) transfer(to, from, bytes, cudaMemcpyDeviceToDevice);
  }

  void zero(void* data, std::size_t bytes) override {
    select();
    if (bytes > 0) require_cuda(cudaMemsetAsync(data, 0, bytes, stream()), "clear memory on the GPU");
  }

  void synchronize() override { require_cuda(cudaStreamSynchronize(stream()), "finish the GPU's work"); }

 private:
  void select() const { require_cuda(cudaSetDevice(index_), "select the GPU"); }

  void transfer(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) const {
    select();
    if (bytes > 0) require_cuda(cudaMemcpyAsync(to, from, bytes, kind, stream()), "copy the GPU's memory");
  }

  // Waits for the stream and ignores errors. CUDA errors are sticky, so the next call that can throw reports
  // them.
  void finish_quietly() const {
    cudaSetDevice(index_);
    cudaStreamSynchronize(stream());
  }

  int index_;
  cuda::Stream stream_ = cuda::make_stream();
  cuda::Uploader uploader_{stream_.get()};
};

}  // namespace

std::unique_ptr<Memory> gpu_memory(int index) {
  const GpuSurvey survey = survey_gpus();
  require(survey.count > 0, ErrorKind::device, "cannot use cuda:{}: {}", index, survey.fault);
  require(index >= 0 && index < survey.count, ErrorTag(ErrorKind::device, "device"),
          "cannot use cuda:{}: the last visible GPU is cuda:{}; choose a visible one", index,
          survey.count - 1);
  require_cuda(cudaSetDevice(index), fmt::format("open cuda:{}", index));
  return std::make_unique<GpuMemory>(index);
}

cudaStream_t stream_of(Context& ctx) {
  return dynamic_cast<GpuMemory&>(ContextAccess::pool(ctx).memory()).stream();
}

}  // namespace asr
