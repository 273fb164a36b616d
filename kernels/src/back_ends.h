#pragma once

// What each back end tells of itself.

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
/// Whether the precision, the card and this build's code for it allow attention on tensor cores.
bool has_bf16_mma(Gpu& gpu);
}  // namespace cuda

}  // namespace asr::kernels
