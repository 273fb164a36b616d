#include "simulated_gpu/cudnn.h"

#include <memory>

#include "simulated_gpu/card.h"
#include "simulated_gpu/memory.h"

bool cudnnContext::load_kernels() { return loaded = loaded || take_memory(asr::sim::total_memory() / 16); }

namespace asr::sim {
namespace {

cudnnStatus_t create(cudnnHandle_t* made) {
  auto handle = std::make_unique<cudnnContext>();
  if (!handle->take_memory(8 * mib)) return CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  *made = handle.release();
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t destroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t set_stream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->set_stream(stream);
  return CUDNN_STATUS_SUCCESS;
}

std::size_t version() { return card().cudnn_version; }

std::size_t cuda_version() {
  return card().cudnn_cuda_version != 0 ? card().cudnn_cuda_version : ::cudnnGetCudartVersion();
}

cudnnStatus_t check_parts() {
  return card().cudnn_parts_differ != 0 ? CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH : ::cudnnAdvVersionCheck();
}

}  // namespace

void demand_read(cudnnStatus_t status) {
  demand(status == CUDNN_STATUS_SUCCESS, "a cuDNN descriptor is null or was never set");
}

Format format_of(cudnnDataType_t type, cudnnMathType_t math) {
  demand(type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_BFLOAT16, "only f32 and bf16 are simulated");
  demand(math != CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION,
         "this math type lets cuDNN compute in half precision");
  return type == CUDNN_DATA_BFLOAT16 ? Format::bf16 : f32_format(math != CUDNN_FMA_MATH);
}

StandIns cudnn_stand_ins() {
  return {ASR_STAND_IN(cudnnCreate, create),
          ASR_STAND_IN(cudnnDestroy, destroy),
          ASR_STAND_IN(cudnnSetStream, set_stream),
          ASR_STAND_IN(cudnnGetVersion, version),
          ASR_STAND_IN(cudnnGetCudartVersion, cuda_version),
          ASR_STAND_IN(cudnnAdvVersionCheck, check_parts)};
}

}  // namespace asr::sim
