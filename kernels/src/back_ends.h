#pragma once

// How the CPU and CUDA back ends start up and describe themselves.

#include "asr/kernels/back_end.h"
#include "asr/kernels/diagnosis.h"
#include "asr/kernels/launch.h"

namespace asr::kernels {

namespace cpu {
BackEndInfo start(Context& ctx);
}  // namespace cpu

namespace cuda {
BackEndInfo start(Context& ctx);
std::vector<Finding> diagnose_libraries(bool needed);
Finding diagnose_gpu(int index);
DType operand_type(Context& ctx);
/// Whether attention can run on tensor cores: the precision, the GPU and this build must all support bf16
/// mma.
bool has_bf16_mma(Gpu& gpu);
}  // namespace cuda

}  // namespace asr::kernels
